// What a stored file says of the machine that wrote it is a placeholder, which a reader fills with its own.
import { hash } from "node:crypto";
import { hostname } from "node:os";
import { join } from "node:path";

export const STATES = ["waiting", "failed", "completed"];

/** On PostgreSQL a workspace is known by its host and path. This is part of the stored format, so it is written out again. */
function keyOf(dir) {
  return hash("sha256", JSON.stringify({ host: hostname(), dir }), "base64url").slice(0, 22);
}

function valuesFor(project) {
  const inJson = (path) => JSON.stringify(path).slice(1, -1);
  const workspaces = STATES.map((state) => [state, join(project, "workflows", `notes-${state}`)]);
  return [
    ...workspaces.map(([state, dir]) => [`<<key of ${state}>>`, keyOf(dir)]),
    ...workspaces.map(([state, dir]) => [`<<path of ${state}>>`, inJson(dir)]),
    ["<<project>>", inJson(project)],
  ];
}

export const blank = (text, project) =>
  valuesFor(project).reduce((rest, [placeholder, value]) => rest.replaceAll(value, placeholder), text);

export const fill = (text, project) =>
  valuesFor(project).reduce((rest, [placeholder, value]) => rest.replaceAll(placeholder, () => value), text);

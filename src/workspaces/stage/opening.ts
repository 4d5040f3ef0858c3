/** Notes the files that a stage's model opens with a tool, and what they held. It is workflow code. */

import { resolve } from "node:path";
import { servicesOf } from "../../door/services.js";
import { relativePath } from "../../system/paths.js";
import { isRecord } from "../../values/plain.js";
import { jobOf } from "../state/ledger.js";
import { readLayout } from "../state/location.js";
import { type Hashes, hashOfOpened, isFollowed } from "../sync/opened.js";
import { chore, type Making, scope } from "./calls.js";
import type { Draft } from "./draft.js";

interface ToolCall {
  name: string;
  args: unknown;
  result: unknown;
}

/** Call it straight after each tool call, so that a change while the stage goes on counts as one. */
export async function noteOpening(making: Making, draft: Draft, call: ToolCall): Promise<void> {
  const { workspace, sources } = making;
  const paths = [...new Set(pathsOf(making, call))];
  // What the model writes itself is no change to what it read.
  if (call.name === "write_file") for (const path of paths) draft.opened.set(path, undefined);
  const isInput = (path: string): boolean => sources.parts.some((part) => part.path === path && !part.section);
  const fresh = paths.filter((path) => !draft.opened.has(path) && !isInput(path));
  if (fresh.length === 0) return;
  const hashes = await chore("opened files", { paths: fresh }, async ({ run }): Promise<Hashes> => {
    const [layout, job] = [await readLayout(workspace), await jobOf(workspace, run.id)];
    const followed = fresh.filter((path) => isFollowed(layout, sources.stage.name, path));
    return Object.fromEntries(followed.map((path) => [path, hashOfOpened(layout, job, path)]));
  });
  draft.noteOpened(hashes);
}

/** From the workspace. A stage's own tools give such a path, and those of `fileTools` go from the project's folder. */
function pathsOf({ workspace }: Making, { name, args, result }: ToolCall): string[] {
  const { path, hash, matches } = isRecord(result) ? result : ({} as Record<string, unknown>);
  const isRead = name === "read_file" || name === "read_document";
  if (isRead && typeof path === "string" && hash !== undefined) return [path];
  const found = name === "search_files" && Array.isArray(matches) ? matches : [];
  const named = isRead ? [args] : name === "write_file" ? [result] : found;
  const { dir } = servicesOf(scope().run);
  return named.flatMap((one) =>
    isRecord(one) && typeof one.path === "string"
      ? relativePath(workspace.dir, resolve(dir, one.path.replaceAll("\\", "/")))
      : [],
  );
}

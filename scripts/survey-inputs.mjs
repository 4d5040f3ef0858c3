// The survey's own idea of which inputs a contract names. It shares no code with src/, so that the two can disagree.
import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { globSync } from "tinyglobby";

export const read = (file) =>
  readFileSync(file, "utf8")
    .replace(/^\ufeff/, "")
    .replaceAll("\r\n", "\n");

/** Every file that exists and that some word under an inputs heading leads to, from the stage, workspace or repository. */
export function namedInputs(contract, workspace, repository) {
  const lines = [];
  let depth = 0;
  for (const line of read(contract).split("\n")) {
    const level = line.match(/^#+(?= )/)?.[0].length;
    if (level && level <= depth) depth = 0;
    if (level > 1 && !depth && /\b(inputs?|read|load)\b/i.test(line) && !/\bnot\b/i.test(line)) depth = level;
    if (depth) lines.push(line.replace(/\bdo not\b.*/i, ""));
  }
  const words = lines.join(" ").split(/[\s`|(),;"§#]+/);
  const paths = words
    .map((word) => word.replace(/[.:]$/, ""))
    .filter((word) => /\w\.\w|\w\/|[\]>}]\//.test(word) && !word.includes("{{"));
  const bases = [dirname(contract), workspace, repository];
  const files = paths.flatMap(
    (path) => bases.map((base) => filesAt(join(base, path))).find((found) => found.length > 0) ?? [],
  );
  return [...new Set(files)].filter((file) => file.startsWith(repository) && read(file).trim() !== "");
}

/** A hole stands for any name. What is hidden, or explains a folder, is not one of its files. */
function filesAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  const [, fixed, rest] = path.replaceAll("\\", "/").match(/^([^*[{<]*\/)(.*)$/);
  const pattern = rest.replace(/\[[^\]]*\]|\{[^}]*\}|<[^>]*>/g, "*").replace(/\*{2,}(?!\/)/g, "*") || "**";
  const found = globSync(pattern.replace(/\/$/, "/**"), { cwd: fixed, absolute: true, ignore: ["**/README.md"] });
  return found.map((file) => resolve(file));
}

/** Whether a request holds a line of the file that none of the other files has. Part of a file is enough. */
export function wasSent(file, request, files) {
  const linesOf = (path) =>
    read(path)
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const others = files.filter((other) => resolve(other) !== file);
  const elsewhere = others.map(read).join("\n");
  const own = linesOf(file).filter((line) => request.includes(line));
  return own.some((line) => !elsewhere.includes(line) && line.length > 15) || request.includes(read(file).trim());
}

/** Paths with holes, globs and folders, and how names compare. Nothing here touches the disk. */
import type { PathPattern } from "../types.js";

/** `{{SETUP_VALUE}}`, `[topic-slug]`, `{slug}` or `<id>`. */
export const HOLE = /\{\{[^{}/]+\}\}|\[[^[\]/]+\]|\{[^{}/,]+\}|<[^<>/]+>/g;

const WILD = new RegExp(`${HOLE.source}|\\*+|\\?|\\{[^{}/]+\\}`, "g");

/** Names are the same whatever their letter case, and however their accents are encoded. */
export const fold = (name: string): string => name.normalize("NFC").toLowerCase();

export const isWild = (path: string): boolean => path.search(WILD) >= 0;

export function placeOf(path: string): PathPattern {
  const shape = path.endsWith("/") ? "folder" : isWild(path) ? "pattern" : "file";
  return { path, shape, holes: [...new Set(path.match(HOLE) ?? [])] };
}

/** Whether a file is, or lies in, what `pattern` stands for. */
export function matches(pattern: string, path: string): boolean {
  const [wanted, names] = [segmentsOf(fold(pattern)), fold(path).split("/")];
  // The ends reached so far in `names`. Sets keep this quadratic, where a regular expression could be exponential.
  let ends = [0];
  for (const segment of wanted) {
    const first = ends[0];
    if (first === undefined) return false;
    if (segment === "**") ends = names[first] === ".." ? [first] : range(first, names.length);
    else ends = ends.filter((end) => matchesName(segment, names[end])).map((end) => end + 1);
  }
  return ends.includes(names.length);
}

function segmentsOf(pattern: string): string[] {
  const segments = pattern.replace(/^\.\//, "").split("/");
  return segments.at(-1) === "" ? [...segments.slice(0, -1), "**", "*"] : segments;
}

const range = (from: number, to: number): number[] => Array.from({ length: to - from + 1 }, (_, at) => from + at);

/** Both must be folded. */
export function matchesName(pattern: string, name: string | undefined): boolean {
  if (name === pattern) return true;
  if (name === undefined || name === ".." || !isWild(pattern)) return false;
  const wilds = pattern.match(WILD) ?? [];
  let ends = [0];
  const take = (options: string[]): number[] =>
    ends.flatMap((end) => options.filter((text) => name.startsWith(text, end)).map((text) => end + text.length));
  for (const [index, literal] of pattern.split(WILD).entries()) {
    ends = [...new Set(take([literal]))];
    const wild = wilds[index];
    if (wild === undefined || ends.length === 0) break;
    if (wild === "?") ends = ends.map((end) => end + 1);
    else if (/^\{[^{].*,/.test(wild)) ends = take(wild.slice(1, -1).split(","));
    else ends = range(Math.min(...ends) + (wild.startsWith("*") ? 0 : 1), name.length);
  }
  return ends.includes(name.length);
}

/** One path that fits a pattern, with `value` in each hole. A folder gets a file. */
export function exampleOf(pattern: string, value = "example"): string {
  const path = pattern.endsWith("/") ? `${pattern}${value}.md` : pattern.replace(/\*\*$/, `${value}.md`);
  return path.replaceAll("**/", "").replace(WILD, (wild) => {
    if (wild === "?") return "x";
    return /^\{[^{].*,/.test(wild) ? (wild.slice(1).split(",")[0] ?? value) : value;
  });
}

/** The pattern with room for more folders at each hole, since `[topic]` may have been filled in as `2026/tides`. */
export function deepened(pattern: string): string {
  const segments = pattern.split("/");
  const deeper = segments.map((name, at) => {
    if (name.search(HOLE) < 0) return name;
    return at < segments.length - 1 ? `${name}/**` : name.search(HOLE) === 0 ? `**/${name}` : name;
  });
  return deeper.join("/");
}

/** Whether some file could fit both. */
export function overlaps(one: string, other: string): boolean {
  return matches(one, exampleOf(other)) || matches(other, exampleOf(one));
}

const RUNS = /\d+|\D+/g;

/** Orders names as people number them, 2 before 10, and the same in every locale. */
export function byNumber(one: string, other: string): number {
  const key = (name: string): string =>
    fold(name).replace(RUNS, (run) => (/\d/.test(run) ? run.padStart(12, "0") : run.replace(/[-_. ]/g, " ")));
  const [left, right] = [key(one), key(other)];
  if (left !== right) return left < right ? -1 : 1;
  return one < other ? -1 : Number(one > other);
}

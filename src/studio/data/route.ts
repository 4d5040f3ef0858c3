/** The page that the URL's fragment names: `#/runs/ID?step=KEY`. */
import { Cell } from "./cell.js";

interface Route {
  path: string[];
  query: Record<string, string>;
}

type Query = Record<string, string | undefined>;

export const HOME = "reviews";

function read(): Route {
  const [, path = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: Object.fromEntries(new URLSearchParams(query)) };
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const route = new Cell(read());
addEventListener("hashchange", () => route.set(read()));

export function linkTo(path: string[], query: Query = {}): string {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return `#/${path.map(encodeURIComponent).join("/")}${search.size > 0 ? `?${search}` : ""}`;
}

export function go(link: string): void {
  history.pushState(null, "", link);
  route.set(read());
}

/** Like `go`, with no new entry for the Back button. */
export function replace(link: string): void {
  history.replaceState(null, "", link);
  route.set(read());
}

/** Leads on from a section's own address, unless the person has left it. The address changes before `route` hears of it. */
export function leadOn(section: string, link: string): void {
  if ((read().path.join("/") || HOME) === section) replace(link);
}

export function setQuery(query: Query): void {
  const now = read();
  replace(linkTo(now.path, { ...now.query, ...query }));
}

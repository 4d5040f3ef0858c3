/** Word processors export raised, struck-out and hidden text as classes, so the plainest rules of a style sheet are followed. */
import { type Element, elementsOf } from "./xml.js";

const MEANINGFUL = /^\s*(font-weight|font-style|text-decoration(-line)?|vertical-align|display)\s*:/i;

/** Adds to each element's `style` the rules whose selector is one class alone. */
export function applyClasses(root: Element, css: string): void {
  const rules = new Map<string, string[]>();
  /** Classes that some other rule shows again, as with the open one of several tabs. */
  const sometimesShown = new Set<string>();
  let depth = 0;
  const pieces = css.replace(/\/\*.*?(\*\/|$)|<!--|-->/gs, "").split(/([{}])/);
  for (const [index, piece] of pieces.entries()) {
    depth = Math.max(depth + (piece === "{" ? 1 : piece === "}" ? -1 : 0), 0);
    if (piece !== "{") continue;
    const declarations = (pieces[index + 1] ?? "").split(";").filter((one) => MEANINGFUL.test(one));
    const shows = declarations.some((one) => /display\s*:(?!\s*none)/i.test(one));
    for (const selector of (pieces[index - 1] ?? "").split(",")) {
      const name = /^\s*\.([\w-]+)\s*$/.exec(selector)?.[1];
      if (shows) for (const [, one = ""] of selector.matchAll(/\.([\w-]+)/g)) sometimesShown.add(one);
      if (name && depth === 1) rules.set(name, [...(rules.get(name) ?? []), ...declarations]);
    }
  }
  const apply = (element: Element): void => {
    const names = element.attributes.class?.split(/\s+/) ?? [];
    const mayBeShown =
      names.some((name) => sometimesShown.has(name)) || /display/i.test(element.attributes.style ?? "");
    const own = names.flatMap((name) => rules.get(name) ?? []).filter((one) => !(mayBeShown && /display/i.test(one)));
    if (own.length > 0) element.attributes.style = [...own, element.attributes.style ?? ""].join(";");
    for (const inner of elementsOf(element)) apply(inner);
  };
  if (rules.size > 0) apply(root);
}

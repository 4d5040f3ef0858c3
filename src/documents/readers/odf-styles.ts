/** An OpenDocument file's styles and lists. */
import { roleOfStyle, type Style } from "./blocks.js";
import type { ListLevel } from "./numbering.js";
import { child, type Element, elementsOf, find } from "./xml.js";

export interface Look extends Style {
  isHidden?: boolean | undefined;
}

export class OdfStyles {
  readonly #styles = new Map<string, Element>();
  readonly #lists = new Map<string | undefined, Element>();
  /** Styles that stand for formatting by hand. */
  readonly #automatic = new Set<Element>();

  /** Takes the styles below an element. Later ones replace earlier ones of the same name. */
  add(group: Element | undefined): this {
    for (const style of elementsOf(group, "style")) {
      this.#styles.set(`${style.attributes.family} ${style.attributes.name}`, style);
      if (group?.name === "automatic-styles") this.#automatic.add(style);
    }
    for (const list of find(group, "list-style", "outline-style"))
      this.#lists.set(list.name === "outline-style" ? "" : list.attributes.name, list);
    return this;
  }

  property(family: string, style: string | undefined, name: string): string | undefined {
    return propertyIn(this.#chain(family, style), `${family}-properties`, name);
  }

  role(style: string | undefined): ReturnType<typeof roleOfStyle> {
    return this.#chain("paragraph", style)
      .map((one) => roleOfStyle(nameOf(one)))
      .find(Boolean);
  }

  /** The look that a paragraph's style gives a heading or a quotation is no emphasis. */
  look(family: "paragraph" | "text" | "table-cell", style: string | undefined, outer: Look): Look {
    const whole = this.#chain(family, style);
    const chain = family === "paragraph" && this.role(style) ? whole.filter((one) => this.#automatic.has(one)) : whole;
    const read = <T>(name: string, meaning: (value: string) => T, otherwise: T): T => {
      const value = propertyIn(chain, "text-properties", name);
      return value === undefined ? otherwise : meaning(value);
    };
    const scriptOf = (position: string): Style["script"] =>
      /^(super|[1-9])/.test(position) ? "sup" : /^(sub|-)/.test(position) ? "sub" : undefined;
    return {
      link: outer.link,
      bold: read<Look["bold"]>("font-weight", (weight) => /^(bold|[6-9]00)$/.test(weight), outer.bold),
      italic: read<Look["italic"]>("font-style", (slant) => slant !== "normal", outer.italic),
      strike: read<Look["strike"]>("text-line-through-style", (line) => line !== "none", outer.strike),
      script: read("text-position", scriptOf, outer.script),
      code:
        outer.code || (family === "text" && chain.some((one) => /\b(code|verbatim|source text)\b/i.test(nameOf(one)))),
      isHidden: read<Look["isHidden"]>("display", (display) => display === "none", outer.isHidden),
    };
  }

  /** The levels of a list style, or with "" those of the headings. */
  levels(style: string | undefined): ListLevel[] {
    const levels: ListLevel[] = [];
    for (const { name, attributes } of elementsOf(this.#lists.get(style))) {
      const level = Math.min(Number(attributes.level) || 1, 10);
      const shown = Math.min(Number(attributes["display-levels"]) || 1, level);
      const numbers = Array.from({ length: shown }, (_, index) => `%${level - shown + index + 1}`).join(".");
      const pattern =
        attributes["num-list-format"]?.replace(/(%\d+)%/g, "$1") ??
        `${attributes["num-prefix"] ?? ""}${numbers}${attributes["num-suffix"] ?? ""}`;
      const format = /bullet|image/.test(name) ? "-" : (attributes["num-format"] ?? "");
      levels[level - 1] = { format, pattern, start: Number(attributes["start-value"] ?? 1) };
    }
    return levels;
  }

  listOf(paragraphStyle: string | undefined): string | undefined {
    return this.#chain("paragraph", paragraphStyle)
      .map(({ attributes }) => attributes["list-style-name"])
      .find((name) => name !== undefined);
  }

  #chain(family: string, name: string | undefined): Element[] {
    const chain: Element[] = [];
    let style = this.#styles.get(`${family} ${name}`);
    while (style && !chain.includes(style)) {
      chain.push(style);
      style = this.#styles.get(`${family} ${style.attributes["parent-style-name"]}`);
    }
    return chain;
  }
}

function propertyIn(chain: readonly Element[], group: string, name: string): string | undefined {
  return chain.map((style) => child(style, group)?.attributes[name]).find(Boolean);
}

function nameOf({ attributes }: Element): string {
  return attributes["display-name"] ?? attributes.name?.replaceAll("_20_", " ") ?? "";
}

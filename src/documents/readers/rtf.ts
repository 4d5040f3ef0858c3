/**
 * RTF files. anydoc takes deleted and hidden text as current, runs 10⁶ together as 106, and drops comments, pictures
 * and page headers without a word. So it is given the file with those rewritten as plain text.
 */
import { checkLimit, damaged } from "../limits.js";
import { readByAnydoc } from "./anydoc.js";
import { type Block, paragraph, type Span, type Style } from "./blocks.js";
import { pageMargins } from "./margins.js";
import type { Omission, Reading } from "./reading.js";

/** What is between two braces: control words, text and further groups. */
interface Group {
  /** Its first control word. */
  name: string;
  /** A reader that does not know the name skips the group. */
  isOptional: boolean;
  tokens: (string | Group)[];
}

interface State {
  isDeleted?: boolean;
  isHidden?: boolean;
  script?: Style["script"];
  /** In a comment, a header or a footer, which becomes one line. */
  isOneLine?: boolean;
  /** In a note or a text box. */
  isApart?: boolean;
}

/** Characters for private use, which carry through anydoc what it has no place for. */
const SIGNS = { sup: "\uf8f0", sub: "\uf8f1", level: "\uf8f2", header: "\uf8f3", footer: "\uf8f4" };
const TOKEN = /\\[a-z]+(?:-?\d+)? ?|\\'[\da-f]{2}|\\.|[{}]|[^\\{}]+/isy;
const KEPT_WHOLE = /^(fonttbl|colortbl|stylesheet|info|listtext|pntext)$/;
const SHOWS_TEXT =
  /^([^\\\r\n]|[\r\n]+[^\r\n]|\\(['\\{}~_\r\n]|(u-?\d+|par|line|tab|e[mn]dash|bullet|[lr](dbl)?quote|chftn) ?$))/;
const OBJECTS: Record<string, Omission> = {
  pict: "picture",
  shppict: "picture",
  mmath: "equation",
  object: "embedded object",
};

export async function readRtf(bytes: Buffer, reading: Reading): Promise<Block[]> {
  const rewriter = new Rewriter(reading);
  const body = rewriter.group(parse(bytes.toString("latin1")), {});
  const text = `${body.slice(0, -1)}\\par ${[...rewriter.boxes, ...rewriter.margins].join("")}}`;
  const margins = { header: [] as Block[][], footer: [] as Block[][] };
  let script: Style["script"];
  const blocks = await readByAnydoc(Buffer.from(text, "latin1"), "rtf", reading, (given) => {
    const spans = given.flatMap((span) =>
      span.text.split(/([\uf8f0-\uf8f2])/).flatMap((text): Span[] => {
        if (!/^[\uf8f0-\uf8f2]$/.test(text)) return [{ ...span, text, script }];
        script = text === SIGNS.sup ? "sup" : text === SIGNS.sub ? "sub" : undefined;
        return [];
      }),
    );
    const kind = (["header", "footer"] as const).find((one) => spans[0]?.text.startsWith(SIGNS[one]));
    if (!kind) return spans;
    margins[kind].push([paragraph(...spans.map((span) => ({ ...span, text: span.text.replace(SIGNS[kind], "") })))]);
    return [];
  });
  return [...pageMargins("header", margins.header), ...blocks, ...pageMargins("footer", margins.footer)];
}

class Rewriter {
  /** Each header and footer as a paragraph, to go at the file's end. */
  readonly margins: string[] = [];
  readonly #reading: Reading;
  /** Text boxes, which go after the paragraph that they are tied to. */
  readonly boxes: string[] = [];
  #author = "";
  #titleStyle: string | undefined;
  #isInHidden = false;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  group(group: Group, outer: State): string {
    const { name, isOptional } = group;
    const isGone = outer.isDeleted || outer.isHidden;
    const object = OBJECTS[name];
    if (name === "nonshppict" || (isGone && (object || /^(footnote|shp|shpgrp)$/.test(name)))) return "";
    if (object) {
      const isEquation = /equation|math/i.test(written(inside(group, "objclass")[0] ?? ""));
      const description = inside(group, "sp").find((property) => written(property).includes("wzDescription"));
      const [value] = description ? inside(description, "sv") : [];
      const { text } = this.#reading.omit(isEquation ? "equation" : object);
      return `{\\plain ${value && value.tokens.length > 1 ? `${text.slice(0, -1)}: ${this.#line(value)}]` : text}}`;
    }
    if (name === "shp" || name === "shpgrp") {
      const boxes = inside(group, "shptxt", "shprslt").filter((one) => one.name === "shptxt");
      const pictures = inside(group, "pict", "shptxt", "shprslt").filter((one) => one.name === "pict");
      const texts = boxes.map((box) =>
        outer.isOneLine ? this.#line(box) : `{\\shp{\\*\\shpinst${this.group(box, { isApart: true })}}}`,
      );
      if (!outer.isOneLine) this.boxes.push(...texts.splice(0));
      return [...pictures.map((picture) => this.group(picture, outer)), ...texts].join("");
    }
    if (name === "stylesheet") this.#titleStyle = /\{\\s(\d+)[^{}]*[ \n]Title;/.exec(written(group))?.[1];
    if (name === "atnauthor") this.#author = this.#line(group);
    if (name === "annotation")
      return `{\\plain [comment${this.#author && " by "}${this.#author}: ${this.#line(group)}]}`;
    const margin = /^(header|footer)[lrf]?$/.exec(name)?.[1];
    if (margin === "header" || margin === "footer") {
      this.margins.push(`{\\pard\\plain ${sign(SIGNS[margin])}${this.#line(group)}\\par}`);
      return "";
    }
    if (name === "field" && outer.isOneLine && /\b(NUM)?PAGES?\b/.test(written(inside(group, "fldinst")[0] ?? "")))
      return "";
    if (name === "footnote") return `{${this.#tokens(group.tokens, { isApart: true })}}`;
    return isOptional || KEPT_WHOLE.test(name) ? written(group) : `{${this.#tokens(group.tokens, { ...outer })}}`;
  }

  #line({ tokens, isOptional }: Group): string {
    const text = this.#tokens(tokens.slice(isOptional ? 2 : 1), { isOneLine: true });
    return `{${text.replace(/\{ \}(?=[}\s]*$)/, "")}}`;
  }

  #tokens(tokens: Group["tokens"], state: State): string {
    let [text, shownAs]: [string, Style["script"]] = ["", undefined];
    const showAs = (script: Style["script"]): void => {
      if (script !== shownAs) text += sign(SIGNS[script ?? "level"]);
      shownAs = script;
    };
    for (const token of tokens) {
      if (typeof token !== "string") {
        showAs(undefined);
        text += this.group(token, state);
      } else if (!SHOWS_TEXT.test(token)) {
        const [, word = "", value] = /^\\([a-z]+)(-?\d+)?/.exec(token) ?? [];
        apply(state, word, value !== "0");
        if (state.isOneLine && word === "cell") text += "{ }";
        else if (word === "s" && value === this.#titleStyle && !state.isOneLine) text += `${token}\\outlinelevel0 `;
        // What follows a control word may be dropped, so each gets its own end.
        else if (!(state.isOneLine && /^(pard|intbl|row|trowd|cellx|itap|s|ls|outlinelevel|chatn|chpgn)$/.test(word)))
          text += word ? `${token.trimEnd()} ` : token;
      } else if (state.isHidden && !state.isDeleted) {
        if (!this.#isInHidden) text += `{\\plain ${this.#reading.omit("hidden text").text}}`;
        this.#isInHidden = true;
      } else if (!state.isDeleted) {
        const isBreak = /^\\((par|line) ?$|[\r\n])/.test(token);
        showAs(isBreak || token.startsWith("\\chftn") ? undefined : state.script);
        text += isBreak && state.isOneLine ? "{ }" : token;
        if (/^\\par ?$/.test(token) && !state.isOneLine && !state.isApart) text += this.boxes.splice(0).join("");
        this.#isInHidden = false;
      }
    }
    showAs(undefined);
    return text;
  }
}

function apply(state: State, word: string, isOn: boolean): void {
  if (word === "plain") Object.assign(state, { isDeleted: false, isHidden: false, script: undefined });
  else if (word === "deleted" || word === "mvf") state.isDeleted = isOn;
  else if (word === "v") state.isHidden = isOn;
  else if (/^(super|sub|nosupersub)$/.test(word))
    state.script = word === "nosupersub" || !isOn ? undefined : word === "sub" ? "sub" : "sup";
}

function sign(character: string): string {
  return `{\\uc0\\u${character.charCodeAt(0) - 0x10000} }`;
}

function parse(text: string): Group {
  const open: Group[] = [];
  let count = 0;
  TOKEN.lastIndex = text.indexOf("{");
  for (let token = TOKEN.exec(text)?.[0]; token !== undefined; token = TOKEN.exec(text)?.[0]) {
    const top = open.at(-1);
    if (token === "{") {
      const group: Group = { name: "", isOptional: false, tokens: [] };
      top?.tokens.push(group);
      checkLimit("depth", open.push(group));
      checkLimit("elements", ++count);
    } else if (token === "}") {
      if (open.pop() && top && open.length === 0) return top;
    } else if (/^\\bin\d/.test(token)) TOKEN.lastIndex += Number(token.slice(4));
    else if (top && (top.tokens.length > Number(top.isOptional) || !/^[\r\n]+$/.test(token))) {
      if (top.tokens.length === 0 && token === "\\*") top.isOptional = true;
      else if (top.tokens.length === Number(top.isOptional)) top.name = /^\\([a-z]+)/i.exec(token)?.[1] ?? "";
      top.tokens.push(token);
    }
  }
  throw damaged("its end is missing");
}

/** The outermost groups with these names. */
function inside(group: Group, ...names: string[]): Group[] {
  return group.tokens.flatMap((one) =>
    typeof one === "string" ? [] : names.includes(one.name) ? one : inside(one, ...names),
  );
}

function written(token: string | Group): string {
  return typeof token === "string" ? token : `{${token.tokens.map(written).join("")}}`;
}

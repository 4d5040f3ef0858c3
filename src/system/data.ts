/** Reads JSON, JSON with comments and YAML that a person wrote, keeping the line of every value. */

import type * as Jsonc from "jsonc-parser";
import { parseTree, printParseErrorCode } from "jsonc-parser";
import type * as Yaml from "yaml";
import { messageOf } from "../errors.js";
import { libraries } from "../packaging/libraries.cjs";

export type Path = readonly (string | number)[];

interface DataFault {
  line: number;
  message: string;
}

export interface Data {
  /** Missing where the text could not be read at all. A duplicate key is a fault, but leaves a value. */
  value?: unknown;
  faults: DataFault[];
  /** The line of the value at `path`, or of the nearest one that holds it. */
  lineOf(path: Path): number;
}

const DEEPEST = 64;
const MOST_VALUES = 1_000_000;
const MOST_ALIASES = 2000;
/** `Reader` finds the duplicate keys of both formats. The parser's own search takes quadratic time. */
const YAML_OPTIONS = { schema: "core", merge: true, stringKeys: true, uniqueKeys: false, prettyErrors: false } as const;

/** `text` comes from `decodeText`. The name's ending chooses YAML; anything else is read as JSON. */
export function parseData(text: string, name: string): Data {
  const reader = new Reader(text);
  let value: unknown;
  try {
    const fence = /^\s*```/.exec(text);
    if (fence) reader.stop(fence[0].length, "this is a Markdown code block. Remove the lines that begin with ```.");
    value = /\.ya?ml$/i.test(name) ? readYaml(text, reader) : readJson(text, reader);
  } catch (error) {
    if (!(error instanceof Unreadable))
      reader.fault(0, error instanceof RangeError ? "the values are nested too deeply." : messageOf(error));
  }
  return { value, faults: reader.faults, lineOf: (path) => reader.lineOf(path) };
}

class Unreadable extends Error {}

/** What both formats share: lines, limits, and the checks that keep a value from being silently changed. */
class Reader {
  readonly faults: DataFault[] = [];
  readonly #offsets = new Map<string, number>();
  #lines: Yaml.LineCounter | undefined;

  constructor(private readonly text: string) {}

  lineOf(path: Path): number {
    for (let length = path.length; length >= 0; length--) {
      const offset = this.#offsets.get(JSON.stringify(path.slice(0, length)));
      if (offset !== undefined) return this.#lineAt(offset);
    }
    return 1;
  }

  fault(offset: number, message: string): void {
    this.faults.push({ line: this.#lineAt(offset), message });
  }

  stop(offset: number, message: string): never {
    this.fault(offset, message);
    throw new Unreadable();
  }

  visit(path: Path, offset: number): void {
    if (path.length > DEEPEST) this.stop(offset, `values may be nested ${DEEPEST} deep at most.`);
    if (this.#offsets.size >= MOST_VALUES) this.stop(offset, `a file may hold ${MOST_VALUES} values at most.`);
    const key = JSON.stringify(path);
    if (!this.#offsets.has(key)) this.#offsets.set(key, offset);
  }

  object(path: Path, fields: { key: string; offset: number; read(path: Path): unknown }[]): unknown {
    const entries = new Map<string, unknown>();
    for (const { key, offset, read } of fields) {
      const inner = [...path, key];
      this.visit(inner, offset);
      if (!entries.has(key)) entries.set(key, read(inner));
      else this.fault(offset, `"${key}" is given twice, first on line ${this.lineOf(inner)}. Keep one.`);
    }
    return Object.fromEntries(entries);
  }

  number(value: number, source: string, offset: number): number {
    if (!Number.isFinite(value) || (/^[-+]?\d+$/.test(source) && !Number.isSafeInteger(value)))
      this.fault(offset, `${source} cannot be held exactly as a number. Put it in quotes.`);
    else if (/^[-+]?0\d/.test(source))
      this.fault(offset, `${source} would be read as the number ${value}. Write that, or put it in quotes.`);
    return value;
  }

  #lineAt(offset: number): number {
    if (!this.#lines) {
      this.#lines = new (libraries.yaml().LineCounter)();
      this.#lines.addNewLine(0);
      for (const { index } of this.text.matchAll(/\n/g)) this.#lines.addNewLine(index + 1);
    }
    return this.#lines.linePos(offset).line;
  }
}

const JSON_FAULTS: Record<string, string> = {
  PropertyNameExpected: "a field's name in double quotes is expected here",
  ValueExpected: "a value is expected here",
  ColonExpected: "a colon is missing",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "there is more text after the end of the value",
  UnexpectedEndOfComment: "a comment is not closed",
  UnexpectedEndOfString: "a closing quote is missing. Write a line break as \\n",
  InvalidEscapeCharacter: "a backslash in text must be doubled",
  InvalidCharacter: "text holds a tab or another control character. Write a tab as \\t",
};

function readJson(text: string, reader: Reader): unknown {
  if (text.trim() === "") reader.stop(0, "the file is empty.");
  const errors: Jsonc.ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  // What follows the first syntax error is seldom a fault of its own.
  for (const { error, offset, length } of errors.slice(0, 1)) {
    const found = text.slice(offset, offset + Math.min(length, 30));
    const hint = /^['‘’“”]/.test(found) ? '. Use straight double quotes (")' : "";
    const shown = JSON.stringify(found).replace(/[\u00a0\u200b\ufeff]/g, "(an invisible character)");
    reader.stop(
      offset,
      `this is not JSON: ${JSON_FAULTS[printParseErrorCode(error)] ?? `unexpected ${shown}`}${hint}.`,
    );
  }
  const read = (node: Jsonc.Node, path: Path): unknown => {
    const { type, offset, length, children = [] } = node;
    reader.visit(path, offset);
    if (type === "array") return children.map((child, index) => read(child, [...path, index]));
    if (type === "number") return reader.number(node.value, text.slice(offset, offset + length), offset);
    if (type !== "object") return node.value;
    const fields = children.map((property) => {
      const [key, value] = property.children as [Jsonc.Node, Jsonc.Node];
      return { key: key.value, offset: key.offset, read: (inner: Path) => read(value, inner) };
    });
    return reader.object(path, fields);
  };
  return read(root as Jsonc.Node, []);
}

const UNQUOTED_REFERENCE = 'a value that begins with {{ must be in quotes, as in "{{input.text}}".';

function readYaml(text: string, reader: Reader): unknown {
  const yaml = libraries.yaml();
  const all = yaml.parseAllDocuments(text, YAML_OPTIONS);
  const isBlank = ({ contents, errors }: Yaml.Document): boolean =>
    errors.length === 0 && (contents === null || (yaml.isScalar(contents) && contents.source === ""));
  const [document, second] = all.filter((one) => !isBlank(one));
  if (!document) return reader.stop(0, "the file is empty.");
  // They come with text from a web page. YAML takes them for letters, which can move a field without any error.
  yaml.visit(document, {
    Scalar(_, { type, source = "", range }) {
      if (type === "PLAIN" && /^\u00a0|\u00a0$|^[\w-]+:\u00a0/.test(source))
        reader.stop(range?.[0] ?? 0, "this line has a no-break space where YAML needs an ordinary one. Type it again.");
    },
  });
  for (const { code, pos, message } of [...document.errors, ...document.warnings].slice(0, 1))
    reader.stop(pos[0], code === "NON_STRING_KEY" ? UNQUOTED_REFERENCE : `this is not YAML: ${message}.`);
  if (second) reader.stop(second.range[0], "a second YAML document begins here. Keep one in a file.");

  const offsetOf = (node: unknown): number => (yaml.isNode(node) ? (node.range?.[0] ?? 0) : 0);
  /** The anchors whose values have ended. An alias inside its own anchor's value would make a circle. */
  const anchors = new Set<string>();
  const check = (node: unknown, path: Path): void => {
    const offset = offsetOf(node);
    reader.visit(path, offset);
    if (!yaml.isNode(node)) return;
    if (node.anchor) anchors.delete(node.anchor);
    if (yaml.isAlias(node) && !anchors.has(node.source))
      reader.stop(offset, `there is no anchor &${node.source} above this, or this is nested in it.`);
    if (yaml.isSeq(node)) for (const [index, item] of node.items.entries()) check(item, [...path, index]);
    if (yaml.isMap(node)) {
      const field = ({ key, value }: Yaml.Pair) => ({
        key: yaml.isScalar(key) ? (key.source ?? "") : "",
        offset: offsetOf(key),
        read: (inner: Path) => check(value, inner),
      });
      reader.object(path, node.items.map(field));
    }
    if (yaml.isScalar(node) && typeof node.value === "number") reader.number(node.value, node.source ?? "", offset);
    if (yaml.isScalar(node) && typeof node.value === "object" && node.value !== null) node.value = node.source;
    if (node.anchor) anchors.add(node.anchor);
  };
  check(document.contents, []);
  try {
    return document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch (error) {
    const isBomb = error instanceof ReferenceError;
    return reader.stop(0, isBomb ? `aliases may be followed ${MOST_ALIASES} times at most.` : `${messageOf(error)}.`);
  }
}

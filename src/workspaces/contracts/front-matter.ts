/** Reads a contract's optional front matter. A value that does not fit is a warning, and is left out. */

import { isMap, isNode, isScalar, parseDocument } from "yaml";
import { messageOf } from "../../errors.js";
import { isText } from "../../system/rules.js";
import { encodingNamed } from "../../system/text.js";
import { ownValue } from "../../values/plain.js";
import { type ReviewTerms, TERM_NAMES, termsProblem } from "../../values/review-terms.js";
import { checkJobKeys, FLOW_KEYS, type Flow, readFlowKey } from "./flow-keys.js";
import { lineAt } from "./placeholders.js";
import { closest } from "./suggest.js";
import type { StageSettings } from "./types.js";
import { VERDICT_FILE } from "./verdicts.js";

export type Warn = (line: number, message: string) => void;

/** An entry of `inputs` or `outputs`: a path, or `{ path, section, optional, layer, encoding, raw, job, append, template }`. */
export interface Entry {
  path: string;
  sections: string[];
  optional: boolean;
  layer: 3 | 4 | undefined;
  encoding: string | undefined;
  raw: boolean;
  isPrevious: boolean;
  append: boolean;
  template: string | undefined;
  line: number;
}

export interface FrontMatter extends Flow {
  settings: StageSettings;
  inputs?: Entry[];
  outputs?: Entry[];
  /** For every Word output that names none of its own. */
  template?: string;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value == null ? [] : [value]);
const text = (value: unknown): string | undefined => (isText(value) ? value : undefined);

function names(value: unknown): string[] | undefined {
  const list = isText(value) ? value.split(",").map((name) => name.trim()) : value;
  return Array.isArray(list) && list.every(isText) ? list : undefined;
}

function yesOrNo(value: unknown): boolean | undefined {
  if (/^(true|yes|on|required)$/i.test(String(value))) return true;
  return /^(false|no|off|none)$/i.test(String(value)) ? false : undefined;
}

function command(value: unknown): string | string[] | undefined {
  if (!Array.isArray(value)) return text(value);
  return value.length > 0 && value.every((word) => typeof word !== "object") ? value.map(String) : undefined;
}

const ENTRY_KEYS = [
  "path",
  "section",
  "sections",
  "optional",
  "required",
  "layer",
  "encoding",
  "raw",
  "job",
  "append",
  "template",
];

function unknownKey(name: string, known: string[], kind: string): string {
  const guess = closest(name, known, name.length > 4 ? 2 : 1);
  return `"${name}" is not ${kind}. ${guess ? `Did you mean "${guess}"?` : `It is ignored. The keys are: ${known.join(", ")}.`}`;
}

function encodingOf(value: unknown, line: number, warn: Warn): string | undefined {
  try {
    return value === undefined ? undefined : encodingNamed(String(value));
  } catch (error) {
    warn(line, messageOf(error));
    return undefined;
  }
}

function entries(value: unknown, line: number, warn: Warn): Entry[] | undefined {
  const all = listOf(value).map((item): Entry | undefined => {
    const fields = (isText(item) ? { path: item } : (item ?? {})) as Record<string, unknown>;
    const { path, section, sections = section, optional, required, layer, encoding, raw, append, template } = fields;
    if (!isText(path)) return undefined;
    for (const key of Object.keys(fields))
      if (!ENTRY_KEYS.includes(key)) warn(line, unknownKey(key, ENTRY_KEYS, `a key of ${path}`));
    return {
      path,
      sections: listOf(sections).map(String),
      optional: yesOrNo(optional) === true || yesOrNo(required) === false,
      layer: layer === 3 || layer === 4 ? layer : undefined,
      encoding: encodingOf(encoding, line, warn),
      raw: yesOrNo(raw) === true,
      isPrevious: Object.hasOwn(fields, "job"),
      append: yesOrNo(append) === true,
      template: template == null ? undefined : String(template),
      line,
    };
  });
  return all.every((entry) => entry !== undefined) ? all : undefined;
}

const PATHS = "a list of paths (put a path that starts with [ or { in quotes)";

const KEYS: Record<string, [read: (value: unknown, line: number, warn: Warn) => unknown, expected: string]> = {
  model: [text, "a model's name"],
  profile: [text, "a profile's name"],
  tools: [names, "a list of tool names"],
  review: [yesOrNo, "true or false"],
  run: [command, "a command, or a list of a program and its arguments"],
  inputs: [entries, PATHS],
  outputs: [entries, PATHS],
  template: [(value) => (isText(value) && /\.do[ct]x$/i.test(value) ? value : undefined), "the path of a Word file"],
};

/** By the key in lower case. `reviewer` is another word for `assignee`. */
const TERMS = new Map<string, keyof ReviewTerms>([
  ...TERM_NAMES.map((name) => [name.toLowerCase(), name] as const),
  ["reviewer", "assignee"],
]);
const MENTIONS_TERMS = new RegExp(`^\\W*(${[...TERMS.keys()].join("|")})\\W*:`, "im");

const MENTIONS_FLOW = new RegExp(`^\\W*(${FLOW_KEYS.join("|")})\\W*:|\\bjob\\W*:\\W*previous`, "im");

function termIn(name: keyof ReviewTerms, value: unknown): unknown {
  if (name === "editable") return yesOrNo(value) ?? (isText(value) ? names(value) : value);
  return name === "assignee" && isText(value) && value.includes(",") ? names(value) : value;
}

/** `firstLine` is the line of the file on which `source` begins. `fail` is for what must keep the stage from running. */
export function readFrontMatter(source: string, firstLine: number, warn: Warn, fail: Warn): FrontMatter {
  const lineOf = (offset = 0): number => firstLine - 1 + lineAt(source, offset);
  const document = parseDocument(source, { prettyErrors: false });
  const [error] = document.errors;
  const report = MENTIONS_FLOW.test(source) ? fail : warn;
  if (error)
    report(lineOf(error.pos[0]), `The front matter is not valid YAML, so none of it applies: ${error.message}.`);
  if (error && MENTIONS_TERMS.test(source))
    return {
      settings: {
        badTerms: `${lineOf(error.pos[0])}: the front matter says who must approve, and is not valid YAML: ${error.message}.`,
      },
    };
  if (error || !isMap(document.contents)) return { settings: {} };
  const found: Record<string, unknown> = {};
  const terms: Record<string, unknown> = {};
  const flow: Flow = {};
  // A gate that went on without one of its terms would let the wrong person through, so the stage stops.
  const refuse = (line: number, problem: string): void => {
    warn(line, `${problem} The stage will not run until that is mended.`);
    found.badTerms ??= `${line}: ${problem}`;
  };
  for (const { key, value } of document.contents.items) {
    if (!isScalar(key)) continue;
    const [name, line] = [String(key.value).toLowerCase(), lineOf(key.range?.[0])];
    const at = { fail, lineOf: (node?: unknown) => (isNode(node) ? lineOf(node.range?.[0]) : line) };
    if (name === "inputs" || name === "outputs") checkJobKeys(name, value, at);
    if (FLOW_KEYS.includes(name)) {
      if (name in flow) fail(line, `"${name}" is given twice.`);
      Object.assign(flow, readFlowKey(name, value, at));
      continue;
    }
    const term = TERMS.get(name.replace(/[_-]/g, ""));
    if (term) {
      const given = value?.toJSON() ?? null;
      if (term in terms) refuse(line, `${term} is given twice.`);
      terms[term] = name === "reviewer" && isText(given) ? given : termIn(term, given);
      if (name === "reviewer" && isText(given)) found.reviewer = given;
      const problem = termsProblem(terms);
      if (problem && !found.badTerms) refuse(line, problem);
      found.terms = terms;
      continue;
    }
    const meant = closest(name, [...TERMS.keys()], 1);
    const known = ownValue(KEYS, name);
    const read = known?.[0](value?.toJSON(), line, warn);
    if (read !== undefined) found[name] = read;
    else if (known) warn(line, `"${name}" is ignored: it must be ${known[1]}.`);
    else if (meant)
      refuse(line, `"${name}" is not a setting. Did you mean "${meant === "reviewer" ? meant : TERMS.get(meant)}"?`);
    else warn(line, unknownKey(name, [...Object.keys(KEYS), ...FLOW_KEYS, ...TERM_NAMES, "reviewer"], "a setting"));
  }
  if (found.review === false && found.terms && terms.assignee === undefined && terms.approvals === undefined)
    refuse(firstLine, `"review: false" leaves no gate for ${Object.keys(terms).join(" and ")} to apply to.`);
  if (flow.verdict) found.verdict = flow.verdict.verdicts;
  // An answer changes the verdict by its own name or by its file's, and either word allows both.
  const { editable } = terms;
  if (flow.verdict && Array.isArray(editable) && editable.some((one) => /(^|\/)verdict(\.txt)?$/i.test(one)))
    terms.editable = [...new Set([...editable, "verdict", VERDICT_FILE])];
  const { inputs, outputs, template, ...settings } = found as StageSettings &
    Omit<FrontMatter, "settings" | keyof Flow>;
  return { settings, ...flow, ...(inputs && { inputs }), ...(outputs && { outputs }), ...(template && { template }) };
}

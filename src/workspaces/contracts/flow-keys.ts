/** Reads the keys of front matter that decide whether and how often a stage runs. A value that does not fit is an error. */

import { isMap, isScalar, isSeq } from "yaml";
import { isText } from "../../system/rules.js";
import { verdictNamed } from "./verdicts.js";

export const FLOW_KEYS = ["verdict", "when", "each"];

/** As written. No name or path in them is resolved yet. */
export interface Flow {
  verdict?: { verdicts: string[]; line: number };
  when?: { stage: string; verdicts: string[]; line: number }[];
  each?: { path: string; line: number };
}

interface Source {
  /** The line of a YAML node, or else of the key that is being read. */
  lineOf(node?: unknown): number;
  fail(line: number, message: string): void;
}

const WORD = /^[\p{L}\p{N}][^\n]{0,59}$/u;

/** A list, or words with commas between them. `true` and `1` are words too. */
function wordsIn(node: unknown): string[] | undefined {
  const wordOf = (one: unknown): string => (isScalar(one) && one.value !== null ? String(one.source).trim() : "");
  const words = isSeq(node) ? node.items.map(wordOf) : wordOf(node).split(/\s*,\s*/);
  return words.length > 0 && words.every((word) => WORD.test(word)) ? words : undefined;
}

export function readFlowKey(name: string, node: unknown, source: Source): Flow {
  const line = source.lineOf();
  const fail = (message: string): Flow => {
    source.fail(line, message);
    return {};
  };
  if (name === "each")
    return isScalar(node) && isText(node.value)
      ? { each: { path: node.value.trim(), line } }
      : fail('"each" must be one path, folder or glob, as in: each: input/*');
  if (name === "when")
    return isMap(node) && node.items.length > 0
      ? { when: node.items.flatMap(({ key, value }) => conditionOf(key, value, source)) }
      : fail('"when" must give a stage and its verdict, as in: when: { screen: pass }');
  const verdicts = wordsIn(node);
  if (!verdicts || verdicts.length < 2)
    return fail('"verdict" must list two short names or more, as in: verdict: [pass, fail]');
  const twice = verdicts.find((one, at) => verdictNamed(verdicts.slice(0, at), one) !== undefined);
  return twice === undefined ? { verdict: { verdicts, line } } : fail(`"verdict" lists "${twice}" twice.`);
}

function conditionOf(key: unknown, value: unknown, { lineOf, fail }: Source): NonNullable<Flow["when"]> {
  const [stage, verdicts, line] = [isScalar(key) ? String(key.source) : "", wordsIn(value), lineOf(key)];
  if (stage !== "" && verdicts) return [{ stage, verdicts, line }];
  fail(
    line,
    `"when" gives no verdict for "${stage}". Write one, as in { screen: pass }, or several, as in { screen: [pass, unsure] }.`,
  );
  return [];
}

/** An entry's `job` is `previous`, and only an input has one. `node` is the value of `inputs` or `outputs`. */
export function checkJobKeys(name: string, node: unknown, { lineOf, fail }: Source): void {
  for (const entry of (isSeq(node) ? node.items : [node]).filter(isMap)) {
    const job = entry.get("job");
    if (!entry.has("job")) continue;
    if (name === "outputs") fail(lineOf(entry), '"job" is for inputs. A stage writes only the files of its own job.');
    else if (!isText(entry.get("path"))) fail(lineOf(entry), 'An input with "job" needs a "path".');
    else if (entry.get("required") === true)
      fail(lineOf(entry), 'A file of the previous job cannot be "required": the first job has none.');
    else if (!/^previous$/i.test(String(job)))
      fail(lineOf(entry), `"job" must be "previous". A stage can read no other job's files.`);
  }
}

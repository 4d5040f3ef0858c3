/** Fills the draft of a stage with `each`, from a call for each file. It is workflow code. */

import { noticesOn } from "../../documents/index.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import {
  type Each,
  isItem,
  type Notice,
  nameOfItem,
  type Output,
  outputPaths,
  type Part,
  type Stage,
} from "../contracts/index.js";
import { type CheckResult, hashContent, type KeptEdit, type Segment, type StageResult } from "../state/job.js";
import { lineDiff } from "../state/lines.js";
import { lookUp } from "../state/maps.js";
import { documentOf } from "../state/results.js";
import { chore, type Making, scope } from "./calls.js";
import { Draft } from "./draft.js";
import { unfenced } from "./drafting.js";
import {
  type Answered,
  callFor,
  type Earlier,
  earlierCalls,
  type Queue,
  queueOfCalls,
  type Reply,
  textOfPdf,
} from "./each-calls.js";
import { convertDraft } from "./finishing.js";
import { editNotes, feedbackNotes, itemNotes } from "./prompts.js";
import { joined, type LeftSegment, laidOut, segmentsAsLeft } from "./segments.js";

const MOST_NAMED = 10;

/** Has a model make one draft whole, with these notes, and gives its checks. */
type Drafter = (making: Making, draft: Draft, notes: string[]) => Promise<CheckResult[]>;

interface Item {
  name: string;
  part: Part;
  /** The output that its result goes to. */
  path: string;
}

/** One reply, and what it is to the output. */
type Piece = Omit<Segment, "made"> & { path: string; reply: Reply };

export interface EachMade extends Pick<StageResult, "segments"> {
  checks: CheckResult[];
  /** Some of a person's edits are in it. */
  holdsEdits: boolean;
}

/** `existing` are the notes on files that the stage adds to. */
export async function fillEach(making: Making, draft: Draft, existing: string[], drafter: Drafter): Promise<EachMade> {
  const { stage, parts } = making.sources;
  const each = stage.contract.each as Each;
  const shared = parts.filter((part) => !isItem(each, part));
  const items = itemsOf(stage, each, parts);
  for (const { path } of items)
    if (lookUp(draft.existing, path) !== undefined && !draft.appends(path))
      throw new StepwellError(
        "write_refused",
        `${path} is there already, and ${stage.name} would replace it. Move it away.`,
      );
  const earlier = await earlierCalls(making, shared);
  const caller = new Caller({ ...making, sources: { ...making.sources, parts: shared } }, earlier, existing, drafter);
  const queue = queueOfCalls(items.length);
  const answers = await Promise.all(items.map((item) => caller.answer(item, queue)));
  const failed = answers.flatMap(({ failures }) => failures);
  if (failed.length > 0) throw failure(stage, failed, answers.flatMap(({ pieces }) => pieces).length);
  const pieces = answers.flatMap((answer) => answer.pieces);
  draft.omissions = distinct([
    ...answers.flatMap(({ notices }) => notices),
    ...pieces.flatMap(({ reply }) => reply.omissions),
  ]);
  for (const origin of pieces.flatMap(({ reply }) => reply.consulted)) draft.noteRead(origin);
  for (const { reply } of pieces) draft.noteOpened(reply.opened ?? {});
  const lists = [...new Set(items.map(({ path }) => path))].map((path) => {
    const own = pieces.filter((piece) => piece.path === path);
    return [path, put(draft, path, own, earlier)] as const;
  });
  await convertDraft(making, draft);
  const segments = lists.map(([path, list]) => [path, { hash: hashContent(lookUp(draft.files, path) ?? ""), list }]);
  return {
    checks: checksOver(stage, pieces),
    segments: Object.fromEntries(segments),
    holdsEdits: lists.some(([, list]) => list.some(({ edited, carried }) => edited !== undefined || carried)),
  };
}

function itemsOf(stage: Stage, each: Each, parts: Part[]): Item[] {
  const found = parts.filter((part) => isItem(each, part));
  const short = found.map((part) => nameOfItem(each, part) + (part.section ? ` § ${part.section}` : ""));
  // What was given may have the name of a file that lies in the folder.
  const names = short.map((name, at) => (short.indexOf(name) === at ? name : `given ${at + 1} ${name}`));
  if (found.length === 0) {
    const message = `${stage.contractPath}:${each.line}: "each" matches no file: ${each.path}. Add one, or: stepwell skip ${stage.name}`;
    throw new StepwellError("missing_input", message);
  }
  const paths = outputPaths(stage, names);
  return names.map((name, at) => ({ name, part: found[at] as Part, path: paths.get(name) as string }));
}

/** Makes the calls for each item. `making` has only the parts that all of them share. */
class Caller {
  readonly #frame: string;
  readonly #left: LeftSegment[];

  constructor(
    private readonly making: Making,
    private readonly earlier: Earlier,
    private readonly existing: string[],
    private readonly drafter: Drafter,
  ) {
    const sent = making.sources.parts.map(({ path, section, text, bytes }) => [path, section, bytes ?? text]);
    this.#frame = scope().hash([sent, making.feedback, making.resets]);
    const { last } = earlier;
    this.#left = last ? Object.keys(last.files).flatMap((path) => segmentsAsLeft(last, path)) : [];
  }

  async answer(
    item: Item,
    queue: Queue,
  ): Promise<{ pieces: Piece[]; failures: [string, unknown][]; notices: Notice[] }> {
    const { name: file, part, path } = item;
    const pdf = await this.#textOfPdf(item);
    const text = part.text ?? pdf?.text ?? "";
    const header = /\.[ct]sv$/i.test(file) ? text.slice(0, text.indexOf("\n") + 1) : "";
    const sentFor = (some: string): string => (some === text || some.startsWith(header) ? some : header + some);
    const sourceOf = (some: string): string => hashContent(some === text ? (part.bytes ?? some) : sentFor(some));
    const keyOf = (some: string): string =>
      hashContent(JSON.stringify([this.#frame, file, part.omitted, some === text, sourceOf(some)]));
    const before = this.#left.filter((segment) => segment.file === file);
    const standing = (some: string): Segment | undefined =>
      before.find(({ key, request }) => key === keyOf(some) && Object.hasOwn(this.earlier.replies, request));
    const editsFor = (some: string): KeptEdit[] => this.#editsFor(item, before, sourceOf(some));
    const requestOf = (some: string): string =>
      standing(some)?.request ?? hashContent(keyOf(some) + JSON.stringify(editsFor(some)));
    const ask = (some: string): Promise<Reply> => {
      const { bytes: _, mediaType: __, ...asText } = part;
      return this.#ask(item, some === text ? part : { ...asText, text: sentFor(some) }, editsFor(some));
    };
    const answered = await callFor({ file, text, requestOf, ask, queue }, this.earlier);
    const pieceOf = ({ part: some, request }: Answered, reply: Reply): Piece => {
      const carried = standing(some) ? standing(some)?.carried : editsFor(some).map(({ text: _, ...edit }) => edit);
      return {
        key: keyOf(some),
        request,
        file,
        source: sourceOf(some),
        ...(carried?.length && { carried }),
        path,
        reply,
      };
    };
    const labelOf = (at: number): string =>
      answered.length > 1 ? `${file}, part ${at + 1} of ${answered.length}` : file;
    const split = `${part.path} is too long for one call, so it was read in ${answered.length} parts, each without the others.`;
    const messages = answered.length > 1 ? [split, ...(pdf?.lost ?? [])] : [];
    return {
      pieces: answered.flatMap((one) => ("reply" in one ? pieceOf(one, one.reply) : [])),
      failures: answered.flatMap((one, at): [string, unknown][] => ("error" in one ? [[labelOf(at), one.error]] : [])),
      notices: messages.map((message) => ({ path: part.path, message })),
    };
  }

  /** A PDF goes as a file if it fits, and otherwise as parts of its text. */
  async #textOfPdf({ name, part }: Item): Promise<{ text: string; lost: string[] } | undefined> {
    const { bytes, mediaType, path } = part;
    if (!bytes || mediaType !== "application/pdf") return undefined;
    return chore(`text of ${name}`, {}, async () => {
      const read = await textOfPdf(part, this.making.workspace.dir);
      return read && { text: read.text, lost: [`Of ${path}, only the text was sent.`, ...noticesOn(path, read)] };
    });
  }

  /** The edits of the reply to this very text, or else of any part of its file. Outputs that a person wrote have no segments. */
  #editsFor({ path }: Item, before: LeftSegment[], source: string): KeptEdit[] {
    const { edits } = this.making;
    if (!edits || !this.earlier.last?.segments) return edits?.filter((edit) => edit.path === path) ?? [];
    const same = before.filter((segment) => segment.source === source);
    return (same.length > 0 ? same : before).flatMap(({ made, edited, carried = [] }) => [
      ...carried,
      ...(edited === undefined
        ? []
        : [{ path, diff: lineDiff(made, edited), ...(same.length > 0 && { text: edited }) }]),
    ]);
  }

  async #ask({ path, part: whole }: Item, part: Part, edits: KeptEdit[]): Promise<Reply> {
    const { sources, feedback } = this.making;
    const { contract } = sources.stage;
    const declared = contract.outputs[0] as Output;
    const { verdict: _, ...settings } = contract.settings;
    const outputs = [{ ...declared, path, shape: "file" as const, holes: [], required: true }];
    const stage: Stage = { ...sources.stage, contract: { ...contract, kind: "plain", settings, outputs } };
    const isAlone = part === whole && declared.shape !== "file";
    const said = feedback.map(({ text, draft }) => {
      const sentBack = isAlone ? lookUp(draft, path) : undefined;
      return { text, draft: sentBack === undefined ? {} : { [path]: sentBack } };
    });
    const notes = [
      ...this.existing,
      ...feedbackNotes(said),
      ...editNotes(edits),
      ...itemNotes(outputs, part, part !== whole),
    ];
    const making = { ...this.making, sources: { ...sources, stage, parts: [...sources.parts, part] } };
    const draft = new Draft(stage, {});
    const checks = await this.drafter(making, draft, notes);
    const text = unfenced(path, String(draft.files[path]));
    await this.#insistWritable(making, path, text);
    return { text, checks, consulted: draft.consulted, ...draft.openedFiles(), omissions: draft.omissions };
  }

  /** A reply that cannot be made into its kind of file fails its own call, so that it is not kept. */
  async #insistWritable(making: Making, path: string, text: string): Promise<void> {
    const trial = new Draft(making.sources.stage, {});
    trial.add({ [path]: text });
    await convertDraft(making, trial);
    const problem = trial.refused.get(path);
    if (problem) throw new StepwellError("missing_output", problem);
  }
}

/** Adds one output to the draft, and gives its segments. A reply that has not changed stays as a person has left it. */
function put(draft: Draft, path: string, pieces: Piece[], { last, replies: kept }: Earlier): Segment[] {
  const replies = pieces.map(({ file, reply }) => ({ file, text: reply.text }));
  const texts = laidOut(path, replies, draft.stage.contract.outputs[0]?.shape === "file");
  const fresh = pieces.map(({ path: _, reply: __, ...segment }, at) => ({ ...segment, made: texts[at] as string }));
  const left = last ? segmentsAsLeft(last, path) : [];
  const isSame = (one: Segment, other: Segment | undefined): boolean =>
    one.request === other?.request && one.made === other.made && Object.hasOwn(kept, one.request);
  const stays = ({ tiedTo }: LeftSegment): boolean =>
    left.every((old) => !tiedTo.includes(old.key) || fresh.some((one) => isSame(one, old)));
  const unclaimed = left.filter(stays);
  const list = fresh.map((segment): Segment => {
    const at = unclaimed.findIndex((old) => isSame(segment, old));
    const edited = at < 0 ? undefined : unclaimed.splice(at, 1)[0]?.edited;
    return edited === undefined ? segment : { ...segment, edited };
  });
  const text = last && lookUp(last.files, path);
  // The very bytes stay, with whatever a person did to them in Word.
  if (last && text !== undefined && left.length === list.length && list.every((one, at) => isSame(one, left[at])))
    draft.setConverted(path, { text, document: documentOf(last, path) });
  else draft.add({ [path]: joined(path, list) });
  return list;
}

/** A check has passed only if it has for every call. */
function checksOver({ contract }: Stage, pieces: Piece[]): CheckResult[] {
  return contract.checks.map(({ kind, name, condition }, at) => {
    const results = pieces.map(({ file, reply }) => ({ file, passed: null, note: "", ...reply.checks[at] }));
    const passed = results.some((one) => one.passed === false) ? false : results.every((one) => one.passed) || null;
    const notes = results.flatMap((one) => (one.passed === true ? [] : `${one.file}: ${one.note}`));
    return { kind, name, condition, passed, note: listed([...new Set(notes)]).join(" ") };
  });
}

const distinct = (notices: Notice[]): Notice[] => [...new Map(notices.map((one) => [one.message, one])).values()];

function listed(lines: string[]): string[] {
  return lines.length > MOST_NAMED ? [...lines.slice(0, MOST_NAMED), `And ${lines.length - MOST_NAMED} more.`] : lines;
}

function failure({ name }: Stage, failed: [label: string, error: unknown][], kept: number): StepwellError {
  const head = `${name} is not done: ${failed.length} of its ${failed.length + kept} calls failed. The replies of the others are kept, and will not be asked for again.`;
  const lines = listed(failed.map(([label, error]) => `${label}: ${messageOf(error)}`));
  const cause = failed[0]?.[1];
  return new StepwellError(codeOf(cause) ?? "step_failed", [head, ...lines].join("\n"), { cause });
}

/** A stage's files while they are being made. They live in the journal, and reach the disk only together. */
import { posix } from "node:path";
import { formatOf } from "../../documents/index.js";
import { StepwellError } from "../../errors.js";
import { decodeUnicode } from "../../system/text.js";
import {
  type Content,
  exampleOf,
  type Files,
  fold,
  HOLE,
  isBinaryKind,
  isBlank,
  isPackedKind,
  isVerdictFile,
  lackingOutputs,
  matches,
  type Notice,
  type Output,
  outputOf,
  type Stage,
} from "../contracts/index.js";
import { entryIn, withEntry } from "../state/entries.js";
import { hashContent, type Origin, type SavedDocument, type StageResult } from "../state/job.js";
import { lookUp, without } from "../state/maps.js";
import { documentOf } from "../state/results.js";
import { belongsTo, pathRefusal } from "../state/writing.js";
import { asSaved } from "../sync/contents.js";
import { needsWriting, type Written } from "../sync/documents.js";

/** A last line such as `Verdict: pass`, with or without emphasis. */
const VERDICT_LINE = /^[\s>#*_`-]*verdict[\s*_`]*[:：](.*)$/i;

/** What a program left among its outputs. `null` stands for a hidden file or folder, which is not kept. */
export type Left = Record<string, Content | null>;

export class Draft {
  files: Files = {};
  /** The bytes of those that are documents. */
  documents: Record<string, SavedDocument> = {};
  /** By path, why a text that was given cannot be the file. It is not among `files`. */
  readonly refused = new Map<string, string>();
  /** What was read on demand, beyond the declared inputs. */
  readonly consulted: Origin[] = [];
  /** The hashes of the files that tools have read. Nothing for one that a tool has written. */
  readonly opened = new Map<string, string | undefined>();
  /** What its PDFs lost, if the model was sent their text. */
  omissions: Notice[] = [];
  /** The hidden files and folders that a program made among its outputs. */
  readonly unkept = new Set<string>();
  /** Once a model has written a file, its closing words are never taken for one. */
  hasWritten = false;
  readonly #unconverted = new Set<string>();
  readonly #sent = new Set<string>();
  #stated: { file?: string; line?: string } = {};

  constructor(
    readonly stage: Stage,
    /** The files that fit its outputs and were there before it. */
    readonly existing: Files,
    /** What the stage is shown of those of them that are logs with other jobs' entries. */
    readonly views: Record<string, string> = {},
  ) {}

  /** Models give paths from the workspace, from the stage or from its `output` folder. */
  place(given: string): string {
    const { dir, outputDir, contract } = this.stage;
    const path = given.trim().replaceAll("\\", "/");
    const folders = path.includes("/")
      ? []
      : [...contract.outputs.map((one) => posix.dirname(`${one.path}x`)), outputDir];
    const candidates = posix.isAbsolute(path) ? [] : ["", dir, ...folders].map((folder) => posix.join(folder, path));
    const found =
      candidates.find((one) => outputOf(this.stage, one)) ?? candidates.find((one) => belongsTo(this.stage, one));
    const problem = found === undefined ? "is not one of this stage's outputs" : problemWith(found);
    if (found !== undefined && !problem)
      return Object.keys({ ...this.files, ...this.existing }).find((one) => fold(one) === fold(found)) ?? found;
    const allowed = contract.outputs.map((output) => output.path).join(", ");
    throw new StepwellError("write_refused", `"${given}" ${problem}. The outputs are: ${allowed}`);
  }

  /** Notes what a program left that is not kept, and gives the rest. */
  keptOf(left: Left): Files {
    const files: [string, Content][] = [];
    for (const [path, content] of Object.entries(left))
      if (content === null) this.unkept.add(path);
      else files.push([path, content]);
    return Object.fromEntries(files);
  }

  /** A program's files are taken as they are, unless it gave text for a Word file, a workbook or a PDF. */
  add(files: Files, author: "model" | "program" = "model"): void {
    for (const [path, given] of Object.entries(files)) {
      const content = this.#newIn(path, asSaved({ given }).given as Content);
      this.remove(path);
      if (isVerdictFile(this.stage, path)) {
        this.#stated.file = String(content);
        continue;
      }
      if (isBlank(content) && this.mayBeEmpty(path)) this.files = { ...this.files, [path]: "" };
      if (isBlank(content)) continue;
      if (typeof content === "string" && author === "model" && isBinaryKind(path)) {
        this.refuse(path, `${path} is not a text file, so it cannot be written as text.`);
        continue;
      }
      this.files = { ...this.files, [path]: content };
      const isWritten = author === "model" && typeof content === "string" && needsWriting(this.stage, path, content);
      if (isWritten || isPackedKind(path)) this.#unconverted.add(path);
      else if (
        typeof given !== "string" &&
        typeof content === "string" &&
        !this.appends(path) &&
        !Buffer.from(content).equals(given)
      )
        this.documents[path] = { bytes: given, of: hashContent(content) };
    }
  }

  /** Where the stage gives a verdict, notes the one in a reply's last line, and gives the rest. A reply that is only that stays. */
  takeVerdict(reply: string): string {
    const text = reply.trimEnd();
    const start = text.lastIndexOf("\n") + 1;
    const [, line] = (this.stage.contract.settings.verdict && VERDICT_LINE.exec(text.slice(start))) || [];
    if (line === undefined) return reply;
    this.#stated.line = line;
    return isBlank(text.slice(0, start)) ? reply : `${text.slice(0, start).trimEnd()}\n`;
  }

  isOnlyVerdict(reply: string): boolean {
    return this.stage.contract.settings.verdict !== undefined && VERDICT_LINE.test(reply.trim());
  }

  /** What was given as the verdict, in its file or in a reply. It has not been checked. */
  get statedVerdicts(): string[] {
    return Object.values(this.#stated);
  }

  /** A revision may come to another. */
  forgetVerdict(): void {
    this.#stated = {};
  }

  /** Of a file that is added to, the draft holds the entry alone. */
  #newIn(path: string, content: Content): Content {
    if (!this.appends(path)) return content;
    const [before, given] = [lookUp(this.existing, path) ?? "", content].map((one) =>
      typeof one === "string" ? one : decodeUnicode(one, path),
    );
    return entryIn(lookUp(this.views, path) ?? before ?? "", given ?? "", path);
  }

  /** A folder of code may need a file with nothing in it. */
  mayBeEmpty(path: string): boolean {
    return outputOf(this.stage, path)?.shape === "folder" && !formatOf(path) && !lookUp(this.existing, path);
  }

  appends(path: string): boolean {
    return outputOf(this.stage, path)?.append === true;
  }

  remove(path: string): void {
    this.files = without(this.files, [path]);
    this.documents = without(this.documents, [path]);
    this.refused.delete(path);
    this.#unconverted.delete(path);
  }

  refuse(path: string, problem: string): void {
    this.remove(path);
    this.refused.set(path, problem);
  }

  /** The paths that have been added since the last call, and have yet to be made into documents or read as such. */
  takeUnconverted(): string[] {
    const paths = [...this.#unconverted];
    this.#unconverted.clear();
    return paths;
  }

  setConverted(path: string, { text, document }: Written): void {
    if (isBlank(text)) this.remove(path);
    else this.files = { ...this.files, [path]: text };
    if (document) this.documents[path] = document;
  }

  /** A file that was there before the stage, as the stage may see it. */
  shownOf(path: string): Content | undefined {
    return lookUp(this.views, path) ?? lookUp(this.existing, path);
  }

  /** What a program that works on a copy is to find at each of the draft's paths. */
  wholeFiles(): Files {
    const whole = (path: string, content: Content): Content =>
      this.appends(path)
        ? withEntry(String(this.shownOf(path) ?? ""), String(content))
        : (documentOf(this, path)?.bytes ?? content);
    return Object.fromEntries(Object.entries(this.files).map(([path, content]) => [path, whole(path, content)]));
  }

  /** The model has been given an existing file's text. */
  noteSent(path: string, text: string): void {
    this.#sent.add(fold(path));
    this.noteRead({ path, hash: hashContent(text) });
  }

  hasSeen(path: string): boolean {
    return this.#sent.has(fold(path)) || this.consulted.some((origin) => fold(origin.path) === fold(path));
  }

  noteRead({ path, hash }: Pick<Origin, "path" | "hash">): void {
    if (!Object.hasOwn(this.files, path) && !this.consulted.some((origin) => origin.path === path))
      this.consulted.push({ layer: 3, path, hash });
  }

  /** A file counts as it was first read. */
  noteOpened(hashes: Record<string, string>): void {
    for (const [path, hash] of Object.entries(hashes)) if (!this.opened.has(path)) this.opened.set(path, hash);
  }

  /** For a result or a reply. */
  openedFiles(): Pick<StageResult, "opened"> {
    const read = [...this.opened].flatMap(([path, hash]) => (hash === undefined ? [] : [[path, hash] as const]));
    return read.length > 0 ? { opened: Object.fromEntries(read) } : {};
  }

  /** The required outputs and the first of each choice, or else the first of all. */
  wanted(): Output[] {
    const { outputs } = this.stage.contract;
    const required = lackingOutputs(this.stage, {});
    return required.length > 0 ? required : outputs.slice(0, 1);
  }

  lacking(): Output[] {
    if (Object.keys(this.files).length === 0) return this.wanted();
    const kept = Object.entries(this.existing).filter(([path]) => {
      const output = outputOf(this.stage, path);
      return output?.shape === "file" && !output.own;
    });
    return lackingOutputs(this.stage, { ...Object.fromEntries(kept), ...this.files });
  }

  /** Why refused files cannot be saved. A stage can do without a picture that it need not give, or one file of a folder. */
  refusals(): { fatal: string[]; minor: string[] } {
    const isMinor = (path: string): boolean =>
      this.lacking().length === 0 && (isBinaryKind(path) || outputOf(this.stage, path)?.shape === "folder");
    const all = [...this.refused];
    return {
      fatal: all.flatMap(([path, problem]) => (isMinor(path) ? [] : problem)),
      minor: all.flatMap(([path, problem]) => (isMinor(path) ? `${path} was not saved. ${problem}` : [])),
    };
  }

  /** Those that are lacking and have not been refused, for a message. */
  lackingNames(): string[] {
    const lacking = this.lacking().map((output) => this.#choices(output));
    const isRefused = ({ path }: Output): boolean => [...this.refused.keys()].some((one) => matches(path, one));
    return lacking.flatMap((choices) => (choices.some(isRefused) ? [] : choices.map(({ path }) => path).join(" or ")));
  }

  #choices(output: Output): Output[] {
    const { oneOf } = output;
    return oneOf === undefined ? [output] : this.stage.contract.outputs.filter((one) => one.oneOf === oneOf);
  }

  /** A revision that makes another choice withdraws the one that it had made `before`. */
  dropReplacedChoices(before: Files): void {
    const choiceOf = (path: string): number | undefined => outputOf(this.stage, path)?.oneOf;
    const made = Object.keys(this.files).flatMap((path) => (lookUp(before, path) ? [] : (choiceOf(path) ?? [])));
    for (const path of Object.keys(before))
      if (made.includes(choiceOf(path) ?? -1) && before[path] === this.files[path]) this.remove(path);
  }

  /** Where a reply goes that is taken as the content of every wanted output. Holes in their names are filled. */
  replyPaths(): string[] {
    return this.wanted().map((output) => exampleOf(output.path, "draft"));
  }
}

function problemWith(path: string): string | undefined {
  if (path.search(HOLE) >= 0 || /[*?<>|":]/.test(path))
    return "still has a hole, or a character that no file name may have";
  if (path.split("/").some((name) => name === "" || Buffer.byteLength(name) > 200)) return "is not a usable file name";
  return pathRefusal(path);
}

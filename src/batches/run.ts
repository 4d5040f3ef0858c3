/** `run --each`: a run or a job for each item of a list. Given again, it carries on and adds what is new. */

import { existsSync } from "node:fs";
import type { Engine, Run } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import type { Described } from "../sdk/workflow.js";
import { isFinished } from "../store/rows.js";
import { inLanes } from "../system/lanes.js";
import { some } from "../values/counts.js";
import { checkOptions, misuse } from "../values/options.js";
import { nameFrom } from "../workspaces/state/job-names.js";
import { noteList } from "../workspaces/state/lists.js";
import { readQueueing } from "../workspaces/state/queueing.js";
import { type Enrolled, enrol } from "./enrol.js";
import { type BatchTarget, type Form, type FormOptions, isWorkspace } from "./form.js";
import { Items } from "./items.js";
import { JobForm } from "./job-form.js";
import type { Entry, List } from "./lists/entry.js";
import { type Each, nameOfList, readList } from "./lists/read.js";
import { type BatchItem, itemOf, refusalOfItem, Tally, type Watching, widthOf } from "./progress.js";
import { RunForm } from "./run-form.js";
import { runsOf } from "./runs.js";

/** A run that sleeps for longer than this is left to a worker, or to the next call. */
const LONGEST_SLEEP_MS = 120_000;

export interface BatchOptions extends FormOptions, Watching {
  each: Each;
  /** By default, the name of the list's folder or file. */
  batch?: string | undefined;
  /** Passes every gate that anyone may answer, and records it as unseen. */
  all?: boolean | undefined;
  /** The same, but leaves the gates of this many items to a person. */
  sample?: number | undefined;
  /** Of a workbook that has several. */
  sheet?: string | undefined;
  /** Returns once every run is on disk, and leaves the work to a worker. */
  detach?: boolean | undefined;
  /** What a relative path is from. */
  cwd?: string | undefined;
  /** Told how the list was read, and of each item that is bad or has changed, before any run is started. */
  onNotice?: ((text: string) => void) | undefined;
  /** @internal Told of the first input that is about to be started. It may throw to refuse the batch. */
  before?: ((input: unknown) => Promise<unknown>) | undefined;
  /** @internal Has every new item started before any is waited for or carried on, and is told when they have been. */
  onStarted?: ((batch: Batch) => void) | undefined;
}

export interface ListedItem extends BatchItem {
  /** Where it is in the list: `ann.docx`, `row 3`. */
  source: string;
  /** This call started it. */
  added?: true | undefined;
  /** The list has something else for it than its run was started with. It is left as it is. */
  changed?: true | undefined;
  /** It is no longer in the list, and is left as it is. */
  missing?: true | undefined;
  /** `sample` has left its gates to a person. */
  sampled?: true | undefined;
}

export interface Batch {
  batch: string;
  items: ListedItem[];
  /** All that `onNotice` was told. */
  notices: string[];
  /** What its items have spent, in earlier calls too. */
  tokens: number;
  cost: number;
}

const OPTIONS = [
  ...["each", "batch", "all", "sample", "sheet", "detach", "cwd"],
  ...["encoding", "for", "tags", "priority", "at", "context"],
  ...["by", "groups", "channel", "messageId", "signal", "onNotice", "onProgress", "before", "onStarted"],
];

export async function runBatch(engine: Engine, target: BatchTarget, given: BatchOptions): Promise<Batch> {
  checkOptions("runBatch", given, OPTIONS);
  const options = { ...given, ...readQueueing("runBatch", given) };
  const { each, sample, all, detach, signal, sheet, encoding, cwd } = options;
  if (sample !== undefined && !(Number.isSafeInteger(sample) && sample >= 0))
    throw misuse("sample", `it must be a whole number of items, not ${sample}.`);
  if (detach && (all || sample !== undefined))
    throw new StepwellError("bad_usage", "--all and --sample answer gates as they come, so they cannot --detach.");
  const batch = batchName(options);
  const form = await formOf(engine, target, batch, options);
  const list = await readList(each, { ...form.rows, sheet, encoding, cwd });
  await form.accept(list);
  if (isWorkspace(target) && list.path !== undefined) await noteList(target.opened, list.path);
  const items = new Items(engine, form.definition, batch);
  await checkOrigin(items, list, batch, options.batch === undefined);
  const ended = async (): Promise<Set<string>> =>
    new Set((await runsOf(engine, target, batch)).flatMap(({ id, status }) => (isFinished(status) ? id : [])));
  const isFromOrigin = list.path !== undefined && list.path === (await items.origin());
  const enrolled = await enrol(items, form, list.entries, { sample, isFromOrigin, ended, signal });
  const members = enrolled.filter(({ isSpent }) => !isSpent);
  const spent = enrolled.flatMap(({ isSpent, item }) => (isSpent ? item.source : []));
  if (list.path !== undefined) await items.noteOrigin(list.path);
  const notices = [...list.notices, ...noticesOn(members)];
  if (spent.length > 0)
    notices.push(`Left out, as run before and since deleted: ${some(spent)}. Another --batch would run them again.`);
  for (const notice of notices) options.onNotice?.(notice);
  const first = members.find(({ isBegun, item }) => !isBegun && !item.problem)?.entry;
  if (first && form instanceof RunForm) await form.input(first).then(options.before, refusalOfItem);
  return new BatchRun(engine, form, items, options, { batch, notices }).run(members);
}

export async function formOf(engine: Engine, target: BatchTarget, batch: string, options: FormOptions): Promise<Form> {
  return isWorkspace(target)
    ? new JobForm(target, await target.layout(), batch, options)
    : new RunForm(engine, target as Described<unknown>, batch, options);
}

export function batchName({ batch, each, cwd }: BatchOptions): string {
  const name = batch ?? nameFrom(nameOfList(each, cwd) ?? "");
  if (batch === undefined && name === "") throw misuse("batch", "this list has no name, so give the batch one.");
  if (name !== "" && typeof name === "string" && nameFrom(name) === name.normalize("NFC")) return name.normalize("NFC");
  throw new StepwellError(
    "bad_usage",
    `"${name}" cannot be a batch's name, which must do for a folder. Try "${nameFrom(String(name)) || "batch"}".`,
  );
}

/** `march/essays` and `april/essays` have one name, and are not one batch unless a person says so. */
async function checkOrigin(items: Items, { path }: List, batch: string, isImplied: boolean): Promise<void> {
  const origin = isImplied && path !== undefined ? await items.origin() : undefined;
  if (origin === undefined || origin === path || !existsSync(origin)) return;
  if (!(await items.read()).some(({ isBegun }) => isBegun)) return;
  const advice = `Name a new one with --batch, or add this list to it with --batch ${JSON.stringify(batch)}.`;
  throw new StepwellError("conflict", `The batch "${batch}" was made from ${origin}. ${advice}`);
}

function noticesOn(members: Enrolled[]): string[] {
  const names = (which: (member: Enrolled) => unknown): string[] => members.filter(which).map(({ item }) => item.name);
  const [changed, missing] = [names(({ isChanged }) => isChanged), names(({ entry }) => !entry)];
  const renamed = members.filter(({ item, entry, isBegun }) => !isBegun && entry?.label && item.name !== entry.label);
  const problems = members.flatMap(({ item, isBegun }) => (!isBegun && item.problem) || []);
  return [
    ...(renamed.length > 0 ? [`Named: ${some(renamed.map(({ item }) => `${item.source} as ${item.name}`))}.`] : []),
    ...problems.slice(0, 20).map((problem) => `Not started: ${problem}`),
    ...(problems.length > 20 ? [`Not started: ${problems.length - 20} more.`] : []),
    ...(changed.length > 0 ? [`Changed since they were started, and left as they are: ${some(changed, 20)}.`] : []),
    ...(missing.length > 0 ? [`No longer in the list, and left as they are: ${some(missing)}.`] : []),
  ];
}

class BatchRun {
  readonly #added = new Set<Enrolled>();
  readonly #refusals = new Map<Enrolled, ListedItem>();

  constructor(
    private readonly engine: Engine,
    private readonly form: Form,
    private readonly items: Items,
    private readonly options: BatchOptions,
    private readonly about: Pick<Batch, "batch" | "notices">,
  ) {}

  async run(members: Enrolled[]): Promise<Batch> {
    const { detach, onStarted, onProgress, signal } = this.options;
    const width = widthOf(this.engine);
    if (detach || onStarted) {
      const tally = new Tally(this.engine, members.length, undefined);
      const items = await inLanes(members, width, signal, (one) => tally.count(undefined, () => this.#queue(one)));
      const started = { ...this.about, items, ...tally.spent };
      onStarted?.(started);
      if (detach) return started;
    }
    const tally = new Tally(this.engine, members.length, onProgress);
    try {
      const all = await inLanes(members, width, signal, (member) => this.#inLane(member, tally));
      return { ...this.about, items: await Promise.all(all.map(({ item }) => item)), ...tally.spent };
    } finally {
      tally.end();
    }
  }

  /** A run that sleeps gives up its lane, and is waited for beside the lanes. */
  #inLane(member: Enrolled, tally: Tally): Promise<{ item: Promise<ListedItem> }> {
    return new Promise((resolve, reject) => {
      const leave = (): void => resolve({ item });
      const item = tally.count(member.item.runId, () => this.#guarded(member, () => this.#work(member, leave)));
      item.then(leave, reject);
    });
  }

  #queue(member: Enrolled): Promise<ListedItem> {
    return this.#guarded(member, async () => {
      if (!member.isBegun || !this.options.onStarted) await this.form.start(member.item, this.#entryFor(member));
      if (!member.isBegun) this.#added.add(member);
      member.isBegun = true;
      return this.engine.peek(member.item.runId);
    });
  }

  async #work(member: Enrolled, onSleep: () => void): Promise<Run> {
    const { engine, form } = this;
    const { all, sample, signal } = this.options;
    const { item } = member;
    const passes = sample === undefined ? all : !member.isHeld;
    const rest = (): Promise<Run> => engine.wait(item.runId, { until: "rest", signal });
    const pass = (run: Run): Run | Promise<Run> =>
      passes && run.reviews.length > 0 ? form.pass(item, undefined) : run;
    const entry = this.#entryFor(member);
    let run: Run;
    // Carrying on with a job that has failed retries it, which is for a later call to do.
    if (this.#added.has(member)) run = await pass(await rest());
    else run = passes ? await form.pass(item, entry) : await form.start(item, entry).then(rest);
    if (entry) this.#added.add(member);
    while (run.reviews.length === 0 && run.wakeAt !== undefined && run.wakeAt - Date.now() <= LONGEST_SLEEP_MS) {
      onSleep();
      const woken = await engine.waitAtMost(item.runId, run.wakeAt - Date.now() + 1, { until: "input", signal });
      run = await pass(woken ?? (await rest()));
      // It has ended, or it waits for a signal or a person, however soon that wait runs out.
      if (run === woken) break;
    }
    return run;
  }

  #entryFor({ entry, isBegun }: Enrolled): Entry | undefined {
    return isBegun ? undefined : entry;
  }

  /** Leaves alone what is changed, gone or cancelled. An item's own fault becomes its result. */
  async #guarded(member: Enrolled, work: () => Promise<Run>): Promise<ListedItem> {
    const { engine } = this;
    const { name, source, runId, problem } = member.item;
    const listed = (run: Run): ListedItem => ({
      ...itemOf(engine, name, run),
      source,
      added: this.#added.has(member) || undefined,
      changed: member.isChanged || undefined,
      missing: !member.entry || undefined,
      sampled: member.isHeld || undefined,
    });
    if (!member.isBegun && problem)
      return (
        this.#refusals.get(member) ?? { name, source, status: "failed", error: { code: "bad_input", message: problem } }
      );
    const before = member.isBegun ? await engine.peek(runId) : undefined;
    if (before && (member.isChanged || !member.entry || before.status === "cancelled")) return listed(before);
    try {
      return listed(await work());
    } catch (thrown) {
      const error = refusalOfItem(thrown);
      if ((await engine.heads([runId])).size > 0) return { ...listed(await engine.peek(runId)), held: error.message };
      await this.items.write(member, { problem: error.message });
      this.#refusals.set(member, { name, source, status: "failed", error });
      return this.#refusals.get(member) as ListedItem;
    }
  }
}

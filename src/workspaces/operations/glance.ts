/**
 * Where a named job stands, told from its ledger document, its folder and where its run rests, without its journal.
 * This covers the usual cases only: a job that nobody has touched since its run came to rest. For any other it gives
 * nothing, and `status` decides.
 */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { RunSummary } from "../../engine/index.js";
import { allRuns, paged } from "../../system/pages.js";
import { ownValue } from "../../values/plain.js";
import { contentOf, isJobsOwn, type Stage } from "../contracts/index.js";
import { hashContent, newPlan } from "../state/job.js";
import { folderOfJob } from "../state/job-folders.js";
import { hasWritten, type Job, jobAside, writtenBy } from "../state/ledger.js";
import type { Layout, OpenWorkspace } from "../state/location.js";
import { isEmpty } from "../state/maps.js";
import { definitionOf, type Stamps } from "../state/records.js";
import { ABSENT, baseOf, readShared } from "../state/shared-files.js";
import { hashOnDisk } from "../state/writing.js";
import { marksOf } from "../sync/opened.js";
import { readSources } from "../sync/sources.js";
import { contractStamp, isOutput, materialStamp, sharedStamp } from "../sync/stamps.js";
import { changedSteps } from "./stale.js";
import type { StageState } from "./status.js";

interface Position {
  /** Absent when all are done. */
  stage?: string | undefined;
  state: StageState;
}

interface Glimpse extends Position {
  /** Set where only the stamps say that the job is stale. Jobs with the same `doubt` stand alike, so `status` checks one of them for all. */
  doubt?: string;
}

/** Reads all that the jobs have in common once. */
export class Glance {
  readonly #runs = new Map<string, RunSummary>();
  /** By run: where it waits. Nothing for one that has several questions open, or an unusual one. */
  readonly #waits = new Map<string, Position | undefined>();
  readonly #stamps = new Map<string, Pick<Stamps, "contract" | "shared">>();
  readonly #bases = new Map<string, string>();
  readonly #outputs = new Map<string, boolean>();

  private constructor(
    private readonly workspace: OpenWorkspace,
    private readonly layout: Layout,
  ) {}

  /** Call it before the jobs' documents are read, which are then no older than their runs. */
  static async take(workspace: OpenWorkspace, layout: Layout): Promise<Glance> {
    const glance = new Glance(workspace, layout);
    await glance.#readRuns();
    await glance.#readStamps();
    return glance;
  }

  async #readRuns(): Promise<void> {
    const definition = definitionOf(this.workspace);
    if (!definition) return;
    for await (const run of allRuns(this.workspace.engine, { workflow: { definition } })) this.#runs.set(run.id, run);
    // A job keeps the name that the workspace's folder had when it began.
    for (const workflow of new Set([...this.#runs.values()].map((run) => run.workflow)))
      await this.#readReviews(workflow);
  }

  async #readReviews(workflow: string): Promise<void> {
    for await (const review of paged((page) => this.workspace.engine.reviews({ workflow, ...page }))) {
      const { runId, form, step } = review;
      const [changed, ...others] = changedSteps(review);
      const position =
        form === "stage-gate"
          ? this.#at(step?.replace(/^gate:/, ""), "review")
          : changed === undefined
            ? this.#at(this.#stageAround(step), "asking")
            : this.#at(others.length === 0 ? changed : undefined, "stale");
      this.#waits.set(runId, this.#waits.has(runId) ? undefined : position);
    }
  }

  /** As a job with nothing in its folder would read them. */
  async #readStamps(): Promise<void> {
    const { workspace, layout } = this;
    const job = { ...jobAside(workspace, { name: "", at: 0, written: {} }), root: folderOfJob(layout.dir, ".none") };
    const plan = newPlan(layout.stages.map(({ name }) => name));
    for (const stage of layout.stages) {
      const shared = sharedStamp(layout, await readSources(layout, job, plan, stage.name));
      this.#stamps.set(stage.name, { contract: contractStamp(stage), shared });
    }
  }

  #at(name: string | undefined, state: StageState): Position | undefined {
    return this.layout.stages.some((stage) => stage.name === name) ? { stage: name, state } : undefined;
  }

  #stageAround(step: string | null | undefined): string | undefined {
    return this.layout.stages.find(({ name }) => step?.startsWith(`${name}/`))?.name;
  }

  /** `files` are those in the job's folder. */
  async at(job: Job, files: string[]): Promise<Glimpse | undefined> {
    const { stages } = this.layout;
    const outputs = files.filter((path) => this.#isOutput(path));
    const run = this.#runs.get(job.runId ?? "");
    const isUnbegun = isEmpty(job.stamps ?? {}) && isEmpty(job.written) && outputs.length === 0;
    if (isUnbegun && (job.runId === undefined || run?.status === "queued")) return this.#at(stages[0]?.name, "pending");
    const rest = run && (await this.#restOf(run));
    if (!rest || !(await this.#isAsWritten(job, outputs))) return undefined;
    const material = materialStamp(
      job.root,
      files.filter((path) => !this.#isOutput(path)),
    );
    for (const stage of stages) {
      const seen = this.#stageOf(job, stage, material, stage.name === rest.stage ? rest : undefined);
      if (seen?.state !== "done") return seen;
    }
    return rest;
  }

  async #restOf({ id, status }: RunSummary): Promise<Position | undefined> {
    if (status === "completed") return { state: "done" };
    if (status === "waiting") return this.#waits.get(id);
    const step = status === "failed" ? (await this.workspace.engine.peek(id)).error?.step : undefined;
    return this.#at(this.#stageAround(`${step}/`), "failed");
  }

  /** `rest` is given if the run rests at this stage, and otherwise it has passed it. */
  #stageOf(job: Job, { name }: Stage, material: string, rest: Position | undefined): Glimpse | undefined {
    const [then, now] = [ownValue(job.stamps, name), this.#stamps.get(name)];
    const hasResult = hasWritten(job, name);
    const isLeftOut = !rest && !hasResult && Object.hasOwn(job.written, name);
    if (isLeftOut) return !then?.isRuledOut || then.contract === now?.contract ? { state: "done" } : undefined;
    if (!then || !now || then.material !== material || !this.#isAsOpened(job, name, rest)) return undefined;
    if (hasResult !== (rest?.state !== "asking" && rest?.state !== "failed")) return undefined;
    if (then.shared === now.shared) return then.contract === now.contract ? (rest ?? { state: "done" }) : undefined;
    // A result for these sources may be in the journal.
    if (!hasResult || then.earlier.includes(now.shared)) return undefined;
    return { stage: name, state: "stale", doubt: `${name} ${then.shared}` };
  }

  /** A run that asks about a stale stage may have read a change that has since been undone. */
  #isAsOpened(job: Job, stage: string, rest: Position | undefined): boolean {
    const { opened } = writtenBy(job, stage);
    return !opened || (rest?.state !== "stale" && isDeepStrictEqual(marksOf(this.layout, job, stage), opened.marks));
  }

  #isOutput(path: string): boolean {
    const answer = this.#outputs.get(path) ?? isOutput(this.layout, path);
    this.#outputs.set(path, answer);
    return answer;
  }

  /** Nobody has changed, added or removed an output. */
  async #isAsWritten({ written, root }: Job, outputs: string[]): Promise<boolean> {
    const own = new Set<string>();
    for (const [name, { hashes, bases = {} }] of Object.entries(written)) {
      if (!this.#stamps.has(name)) return false;
      for (const [path, hash] of Object.entries(hashes)) {
        const isOwn = isJobsOwn(this.layout, path);
        if (isOwn ? hashOf(join(root, path)) !== hash : (await this.#baseOf(path)) !== bases[path]) return false;
        if (isOwn) own.add(path);
      }
    }
    return outputs.every((path) => own.has(path));
  }

  async #baseOf(path: string): Promise<string> {
    const known = this.#bases.get(path);
    if (known !== undefined) return known;
    const hash = hashOnDisk(this.layout, path) ?? ABSENT;
    const base = baseOf(await readShared(this.workspace, path), hash);
    this.#bases.set(path, base);
    return base;
  }
}

function hashOf(file: string): string | undefined {
  try {
    return hashContent(contentOf(readFileSync(file)));
  } catch {
    return undefined;
  }
}

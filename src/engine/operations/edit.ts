/** Turns a person's edits and reruns into requests, checked against the run as it stands. */

import { StepwellError } from "../../errors.js";
import { isFinished, type RunRow } from "../../store/rows.js";
import type { JsonSchema } from "../../values/json-schema.js";
import type { Values } from "../../values/pack.js";
import { hashOf } from "../../values/packed.js";
import { acceptEdit } from "../../values/retype.js";
import { parse } from "../../values/schemas.js";
import type { Provenance, Receipt } from "../contracts.js";
import { dryPass } from "../execute/dry-pass.js";
import { type ForecastStep, forecastOf } from "../execute/forecast.js";
import type { Replayable } from "../execute/pass.js";
import type { Database } from "../journal/database.js";
import type { Request } from "../journal/entries.js";
import type { LoadedRun } from "../journal/loaded-run.js";
import type { StepRecord } from "../journal/record.js";
import { provenanceOf } from "../journal/reviews.js";
import { mayAnswer, namesOf } from "../journal/terms.js";
import { findStep, findVersion, versionsOf } from "../views/steps.js";
import type { Catalog } from "../worker/catalog.js";
import { definitionsFrom, onChangeIn } from "../worker/inherited.js";
import { type ChangeTerms, request } from "./steer.js";

/**
 * `step` is a key, a unique prefix of one, or a unique name. `expect` is the hash of the output that was edited.
 * `restore` is an edit to the result of that version in the step's history.
 */
export type Change = EditOrRerun | { step: string; restore: number; expect?: string | undefined };

type EditOrRerun = { step: string; value: unknown; expect?: string | undefined } | { step: string; rerun: true };

export interface ChangeOptions extends Provenance {
  /** Lets a named person replace the result of a review whose terms would not let them give it. */
  admin?: boolean | undefined;
}

export interface Prepared {
  row: RunRow;
  loaded: LoadedRun;
  head: number;
  requests: (Request & { at: number })[];
  steps: string[];
}

export class Editor {
  constructor(
    private readonly db: Database,
    private readonly catalog: Catalog,
  ) {}

  /** Records all the changes or none. */
  async change(
    runId: string,
    changes: readonly Change[],
    who: ChangeOptions,
    terms: ChangeTerms = {},
  ): Promise<Receipt> {
    if (changes.length === 0) throw new StepwellError("bad_usage", "There is no change to make.");
    const { loaded, head, requests, steps } = await this.prepare(runId, changes, who);
    const isGuarded = changes.some((change) => "expect" in change && change.expect !== undefined);
    const seq = await request(this.db, runId, requests, loaded.values, {
      ...terms,
      expectedHead: isGuarded ? head : undefined,
    });
    return { runId, steps, seq, at: requests[0]?.at ?? 0 };
  }

  async forecast(runId: string, changes: readonly Change[]): Promise<ForecastStep[]> {
    const { row, loaded, requests } = await this.prepare(runId, changes, {});
    const steps = await this.#forecast(row, loaded, requests, new Set());
    return changes.length > 0 ? [...steps, ...(await this.forecastAbove(row))] : steps;
  }

  /** What a `resume` would lead to: in a failed run, also the retries, with those in its children. */
  async forecastResume(runId: string): Promise<ForecastStep[]> {
    const row = await this.db.row(runId);
    const loaded = await this.db.read(runId);
    const { history } = loaded;
    const below: ForecastStep[][] = [];
    if (row.status === "failed") {
      for (const id of history.retry.flatMap((one) => history.record(one).header.child ?? []))
        if ((await this.db.store.run(id))?.status === "failed") below.push(await this.forecastResume(id));
      history.apply({ type: "workflow_resumed", at: this.db.now(), retry: true });
    }
    return [...(await this.#forecast(row, loaded, [], new Set())), ...below.flat()];
  }

  /** Of the run's own steps. The children that have changed are forecast apart. */
  async forecastWith(
    row: RunRow,
    requests: Prepared["requests"],
    changedChildren: ReadonlySet<string>,
  ): Promise<ForecastStep[]> {
    return this.#forecast(row, await this.db.read(row.id), requests, changedChildren);
  }

  async #forecast(
    row: RunRow,
    loaded: LoadedRun,
    requests: Prepared["requests"],
    changedChildren: ReadonlySet<string>,
  ): Promise<ForecastStep[]> {
    for (const entry of requests) loaded.history.apply(entry);
    for (const child of changedChildren) loaded.history.apply({ type: "child_changed", at: 0, child });
    const run = await this.#replayable(row, loaded);
    if (!run)
      throw new StepwellError(
        "unknown_workflow",
        `A forecast needs the workflow "${row.workflow}", which is not loaded.`,
      );
    return forecastOf(run, changedChildren);
  }

  /** The runs above a child that has ended have used its result, and look at it again. */
  async forecastAbove(child: RunRow): Promise<ForecastStep[]> {
    const row =
      child.parentId !== null && isFinished(child.status) ? await this.db.store.run(child.parentId) : undefined;
    if (!row) return [];
    const loaded = await this.db.read(row.id);
    loaded.history.apply({ type: "child_changed", at: 0, child: child.id });
    const run = await this.#replayable(row, loaded);
    const steps = run ? await forecastOf(run, new Set([child.id])) : [];
    return [...steps.map((step) => ({ ...step, first: false })), ...(await this.forecastAbove(row))];
  }

  /** With the waiting requests taken to be in force. Nothing if the run's workflow is not loaded. */
  async #replayable(row: RunRow, loaded: LoadedRun): Promise<Replayable | undefined> {
    const { db, catalog } = this;
    const definition = await catalog.definitionFor(row);
    loaded.history.assumeApplied();
    const onChange = onChangeIn(await definitionsFrom(db, catalog, row, definition));
    return definition && { db, run: db.info(row), loaded, definition, code: db.code, onChange };
  }

  /** Checks the changes, and gives their requests. It writes nothing. */
  async prepare(runId: string, changes: readonly Change[], who: ChangeOptions): Promise<Prepared> {
    const row = await this.db.row(runId);
    const loaded = (await this.db.look(runId)).copy();
    const head = loaded.history.seq;
    loaded.history.assumeApplied();
    const prepared: Prepared = { row, loaded, head, requests: [], steps: [] };
    for (const given of changes) {
      const record = findStep(loaded.history, given.step, row.status);
      const restored = "restore" in given && findVersion(versionsOf(loaded, record), record.key, given.restore);
      const change = (restored ? { ...given, value: restored.output } : given) as EditOrRerun;
      const base = { at: this.db.now(), id: record.id, exact: true as const, ...provenanceOf(who) };
      checkChangeable(record, change);
      prepared.steps.push(record.key);
      if ("value" in change) {
        const { values } = loaded;
        if (who.by !== undefined && !who.admin) this.#refuseAroundTerms(loaded, record, who);
        const before = record.outcome && !record.outcome.error ? values.unpack(record.outcome.output) : undefined;
        const original = restored ? restored.output : before;
        const value = await acceptEdit(change.value, original, values, await this.#checkOf(row, values, record));
        const output = values.pack(value, "value");
        prepared.requests.push({ type: "step_edited", ...base, output });
      } else prepared.requests.push({ type: "step_rerun", ...base });
    }
    return prepared;
  }

  /** An edit of a review's step would stand for an answer that its terms never saw. */
  #refuseAroundTerms({ history }: LoadedRun, record: StepRecord, who: Provenance): void {
    if (record.mode !== "review") return;
    // A version that took over an earlier approval has no review of its own.
    const asked = history.records.findLast((one) => one?.origin === record.origin && one.reviews)?.reviews?.at(-1);
    const terms = history.reviews.get(asked ?? "")?.asked;
    if (!terms) return;
    const isTheirs = mayAnswer(
      { ...terms, assignee: terms.reassigned ?? terms.assignee },
      namesOf(who, this.db.team),
      this.db.now(),
    );
    if (isTheirs && terms.approvals === undefined && terms.editable === undefined) return;
    throw new StepwellError(
      "forbidden",
      `An edit of "${record.key}" by ${who.by} would get around the terms of its review. Rerun the step, so that it is asked again. ` +
        "An admin may overrule them, with --admin or the option admin.",
    );
  }

  /** The step's own schema checks the value where the workflow is at hand, and its recorded JSON Schema otherwise. */
  async #checkOf(row: RunRow, values: Values, record: StepRecord): Promise<(value: unknown) => unknown> {
    if (await this.catalog.definitionFor(row)) {
      const loaded = await this.db.read(row.id);
      // Replay does not look inside a group that has ended, unless a step in it is rerun.
      if (record.group) loaded.history.apply({ type: "step_rerun", at: 0, id: record.id });
      const run = await this.#replayable(row, loaded);
      const steps = run ? (await dryPass(run, { purpose: "look-ahead" })).steps : [];
      const call = steps.find(({ step }) => (step.record ?? step.old)?.id === record.id)?.step.call;
      if (call?.accept) return call.accept;
    }
    const { returns } = values.unpack(record.header.args) as { returns?: JsonSchema };
    return (value) => (returns ? parse(returns, value, "bad_input", `The new result of "${record.key}"`) : value);
  }
}

function checkChangeable(record: StepRecord, change: EditOrRerun): void {
  const { key, outcome } = record;
  if ("value" in change && !outcome) {
    const advice = record.mode === "review" ? "Answer its review instead." : "Wait for it to end.";
    throw new StepwellError("conflict", `"${key}" has no result to edit yet. ${advice}`);
  }
  for (let group = record.group; group; group = group.group)
    if (group.edited)
      throw new StepwellError(
        "conflict",
        `"${key}" is part of "${group.key}", which has been edited. Change that instead.`,
      );
  if (
    "value" in change &&
    change.expect !== undefined &&
    (outcome?.error || hashOf(outcome?.output ?? null) !== change.expect)
  )
    throw new StepwellError("conflict", `"${key}" has changed since you read it. Look at it again before you edit it.`);
}

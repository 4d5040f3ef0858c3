/** Runs the body of one call, through its attempts, and records how it ended. */

import { StepwellError } from "../../errors.js";
import { canonical } from "../../values/packed.js";
import type { Retry, Ruling } from "../contracts.js";
import { type ChildReport, type EntryOf, type Header, type Outcome, onceBegunEntry } from "../journal/entries.js";
import { toFailure } from "../journal/failures.js";
import { isSame } from "../journal/history.js";
import type { StepRecord } from "../journal/record.js";
import type { PendingCall } from "../replay/call.js";
import { Attempt } from "./attempt.js";
import type { Live, PassContext, RunningStep } from "./context.js";
import { headerFor } from "./headers.js";
import { askBeforeRepeating, type Leave, meetsFork } from "./once.js";
import { performInTrial } from "./trial.js";
import type { Wait } from "./waits.js";

/** A review that has to be asked anew this many times running shows something that moves by itself. */
const MOST_AGAIN = 3;

const LOST = new StepwellError("cancelled", "The step has lost a race.");

export class StepRun implements RunningStep {
  #attempt: Attempt | undefined;
  #wait: Wait | undefined;
  #hasSlot = false;
  /** The step keeps the pass from being idle. A group's code never does. */
  #isBusy = false;
  /** A `once` body has been let begin, or the step's end is being written. Neither can be taken back. */
  #mustFinish = false;
  #isStopped = false;
  /** When the body last went to work, unless that was as the step began. */
  #workingFrom: number | undefined;

  constructor(
    readonly pass: PassContext,
    readonly step: PendingCall,
  ) {}

  get record(): StepRecord {
    return this.step.record as StepRecord;
  }

  get live(): Live {
    if (!this.pass.live) throw new Error("A dry pass has no journal.");
    return this.pass.live;
  }

  start(): void {
    const { pass, step } = this;
    // What was cut off starts afresh: a timer gets its whole time, and a person a new review.
    if (step.record?.cancelled)
      Object.assign(step, { old: step.record, record: undefined, why: { reason: "upstream" } });
    // An open group is only code, so a dry pass may look inside it.
    if (pass.dry && !(step.record && step.call.mode === "group")) {
      this.#guess();
      return;
    }
    const { steps } = pass.db.limits;
    if (!step.record && pass.nextId >= steps)
      throw new StepwellError("limit", `A run may have ${steps} steps at most. Split the work among child runs.`);
    const header = step.record ? undefined : headerFor(pass, step);
    this.#acquireSlot(() => {
      if (header) this.#begin(header);
      else this.#resumeWork();
      this.#run().catch((error) => pass.db.observer.fault(error, pass.run.id));
    });
  }

  abort(reason: StepwellError): void {
    this.#attempt?.abort(reason);
  }

  /** Aborts the body and leaves the record open. False if the step must finish. */
  stop(reason: StepwellError): boolean {
    if (this.#mustFinish || this.#isStopped) return false;
    this.#isStopped = true;
    this.abort(reason);
    if (this.#wait) this.pass.waits.delete(this.#wait);
    this.#releaseSlot();
    this.pass.finished(this);
    this.#leave();
    return true;
  }

  /** For a step that has lost a race: stops it, withdraws its review, and cancels its child. */
  cancel(): void {
    const { pass, step } = this;
    if (!this.stop(LOST)) return;
    pass.replay.letGo(step);
    const { record, old } = step;
    if (!record && old) pass.replay.matcher.giveBack(old);
    if (!record || record.outcome || record.cancelled || pass.dry) return;
    const { journal, relatives } = this.live;
    journal.append({ type: "step_cancelled", at: pass.now(), id: record.id, ...this.#attempt?.effort() });
    for (const id of record.reviews ?? []) {
      const review = pass.history.reviews.get(id);
      if (!review?.reply && !review?.closed)
        journal.append({ type: "review_closed", at: pass.now(), id, status: "withdrawn" });
    }
    // Nothing that follows the race begins while the child's review can still be answered.
    if (record.header.child !== undefined)
      pass
        .pauseFor(relatives.cancelChild(record.header.child))
        .catch((error) => pass.db.observer.fault(error, pass.run.id));
  }

  until(wait: Omit<Wait, "resume">): Promise<void> {
    return new Promise((resolve) => {
      if (this.#isStopped) return;
      this.#releaseSlot();
      // A `Promise.race` cannot be seen, and a timer is its usual deadline.
      const mayBeRacing = this.step.scope.isInRace || wait.on === "timer";
      this.#wait = { ...wait, mayBeRacing, resume: () => this.#acquireSlot(() => this.#resumeWork(resolve)) };
      this.pass.waits.add(this.#wait);
      this.#leave();
    });
  }

  inTurn<T>(decide: () => T | undefined): Promise<T | undefined> {
    const { pass, step } = this;
    return new Promise((resolve) => {
      const place = ++pass.history.lastPlace;
      step.onTurn = () => {
        step.onTurn = undefined;
        if (this.#isStopped || pass.dry) return pass.replay.letGo(step);
        const decision = decide();
        this.#mustFinish = decision !== undefined;
        if (this.#mustFinish) pass.replay.hold(step, place);
        else {
          pass.replay.letGo(step);
          step.place = undefined;
        }
        this.#acquireSlot(() => resolve(decision));
      };
      pass.replay.hold(step, place);
      this.#leave();
    });
  }

  #resumeWork(then?: () => void): void {
    if (this.step.call.mode === "work") this.#workingFrom = this.pass.now();
    then?.();
  }

  #acquireSlot(then: () => void): void {
    const { pass } = this;
    const { call, scope } = this.step;
    const granted = (): void => {
      this.#hasSlot = call.mode === "work";
      if (this.#isStopped) this.#releaseSlot();
      else if (call.mode === "group") then();
      else if (pass.state === "going" && !pass.dry) {
        pass.enter();
        this.#isBusy = true;
        then();
      }
    };
    if (call.mode === "work" && scope.slots) scope.slots.acquire(granted);
    else granted();
  }

  #releaseSlot(): void {
    const { slots } = this.step.scope;
    const hadSlot = this.#hasSlot;
    this.#hasSlot = false;
    if (hadSlot) slots?.release();
  }

  #leave(): void {
    if (this.#isBusy) this.pass.leave();
    else this.pass.wake();
    this.#isBusy = false;
  }

  #begin(header: Header): void {
    if (this.step.old) this.#supersede(this.step.old);
    this.live.journal.begin({ type: "step_started", at: this.pass.now(), step: header });
    this.step.record = this.pass.history.record(header.id);
  }

  #supersede(old: StepRecord): void {
    for (const id of old.reviews ?? [])
      if (!this.pass.history.reviews.get(id)?.closed)
        this.live.journal.append({ type: "review_closed", at: this.pass.now(), id, status: "superseded" });
    for (const inner of old.inner ?? []) this.#supersede(inner);
  }

  async #run(): Promise<void> {
    const { pass, record } = this;
    const { call } = this.step;
    let hasMetFork = false;
    for (;;) {
      const { retryAt } = record;
      if (retryAt !== undefined && call.mode === "work") await this.until({ on: "backoff", due: () => retryAt });
      const attempt = new Attempt(this);
      this.#attempt = attempt;
      try {
        if ((record.header.again ?? 0) >= MOST_AGAIN) throw unstable(record);
        // A trial never runs a `once` body.
        const isOnce = call.once && !pass.trial;
        const leave: Leave | undefined = isOnce ? await askBeforeRepeating(attempt, hasMetFork) : undefined;
        const skipped = typeof leave === "object" ? leave : undefined;
        if (isOnce && !skipped && !this.#isOver()) {
          this.#mustFinish = true;
          await this.live.journal.commit(onceBegunEntry(record.id, pass.now()));
          pass.db.store.markSoon();
          hasMetFork = leave === "unneeded" && (await meetsFork(this));
          if (hasMetFork) {
            this.#mustFinish = false;
            if (this.step.hasLost && !this.#isOver()) this.cancel();
            if (this.#isOver()) return;
            continue;
          }
        }
        // A worker that was frozen must not begin work that its successor may have done.
        for (let check = this.#leaseCheck(); check; check = this.#leaseCheck()) await check;
        if (this.#isOver()) return;
        const value = skipped ? skipped.value : await this.#perform(attempt);
        if (!this.#isOver())
          this.#end({ output: pass.values.pack(value, `The result of "${record.key}": result`) }, attempt);
        return;
      } catch (thrown) {
        if (this.#isOver()) return;
        const error = toFailure(thrown, "step_failed", pass.values, pass.db.scrub);
        attempt.culprit = error.step;
        error.step = record.key;
        const pause = pauseBeforeRetry(thrown, record.failures + 1, call.retry);
        if (pause === undefined) {
          this.#end({ error }, attempt);
          return;
        }
        const at = pass.now();
        const entry = { at, id: record.id, error, retryAt: at + pause, from: this.#workingFrom, ...attempt.effort() };
        this.#attempt = undefined;
        await this.live.journal.commit({ type: "attempt_failed", ...entry });
      }
    }
  }

  #perform(attempt: Attempt): unknown {
    const { trial } = this.pass;
    return trial ? performInTrial(trial, this.step, attempt) : attempt.perform();
  }

  #leaseCheck(): Promise<void> | undefined {
    return this.step.call.mode === "work" && !this.#isOver() ? this.live.worker.confirmLease() : undefined;
  }

  #isOver(): boolean {
    return this.#isStopped || this.pass.state === "dead";
  }

  #end(given: Outcome, attempt: Attempt): void {
    const { pass, step, record } = this;
    const outcome = this.#unlessSame(given);
    if (step.call.onRelease) step.notes = attempt.effort().notes;
    const changed = this.#hasChanged(outcome, attempt.ending?.report) || this.#hasOtherNotes();
    const isGroup = step.call.mode === "group";
    if (isGroup && pass.dry) {
      this.#assume(outcome, changed);
      return;
    }
    const place = step.place ?? pass.history.lastPlace + 1;
    const at = pass.now();
    const entry: EntryOf<"step_completed" | "step_failed"> = outcome.error
      ? {
          type: "step_failed",
          at,
          id: record.id,
          place,
          error: outcome.error,
          retry: attempt.results?.standingFailures(attempt.culprit),
          culprit: isGroup ? attempt.culprit : undefined,
        }
      : { type: "step_completed", at, id: record.id, place, output: outcome.output };
    if (changed) entry.changed = true;
    if (this.#workingFrom !== undefined) entry.from = this.#workingFrom;
    Object.assign(entry, attempt.effort(), attempt.ending);
    this.#mustFinish = true;
    if (isGroup) pass.enter();
    // While the result is being written, a wait that it has beaten must not have its turn.
    if (step.place === undefined) pass.replay.hold(step, place);
    this.live.journal.end(entry, () => {
      step.outcome = outcome;
      step.changedSeq = Math.max(step.changedSeq, record.changedSeq);
      pass.replay.ready(step, place);
      pass.finished(this);
      pass.leave();
    });
    this.#releaseSlot();
  }

  /** A change inside a child counts even where its output is the same, as it would if its steps were the parent's. */
  #hasChanged(outcome: Outcome, report: ChildReport | undefined): boolean {
    const { previous, onlyReplayed, report: before } = this.record;
    if (previous !== undefined && outcome !== previous && !onlyReplayed) return true;
    return (report?.changedSeq ?? 0) > (before?.changedSeq ?? 0);
  }

  /** Only for a call with `onRelease`. A record that was reopened still has the notes of its last end. */
  #hasOtherNotes(): boolean {
    const { notes } = this.step;
    if (notes === undefined || this.record.previous === undefined) return false;
    let last: StepRecord | undefined = this.record;
    while (last && last.notes === undefined) last = this.pass.history.records[last.header.replaces ?? -1];
    return canonical(last?.notes ?? null) !== canonical(notes);
  }

  /** A result that differs only in what does not count is replaced by the old one, so that the change stops here. */
  #unlessSame(outcome: Outcome): Outcome {
    const { previous } = this.record;
    if (!previous) return outcome;
    const { essence } = this.step.call;
    const { values } = this.pass;
    const reduce = (one: Outcome): Outcome =>
      one.error || !essence ? one : { output: values.pack(essence(values.unpack(one.output) as never), "result") };
    return isSame(reduce(previous), reduce(outcome)) ? previous : outcome;
  }

  /** A dry pass goes on as though a redo gave the same result again. */
  #guess(): void {
    const { pass, step } = this;
    const source = step.record ?? step.old;
    const previous = source?.outcome ?? source?.previous;
    const ruling = pass.trial?.rule(step);
    const assumed = (ruling && this.#ruled(ruling)) ?? (step.call.assume && this.#packed(step.call.assume));
    const outcome = ruling?.action === "stop" ? undefined : (assumed ?? previous);
    step.due = true;
    step.changedSeq = Math.max(step.changedSeq, source?.changedSeq ?? 0);
    // The failure that ended the run would end a look-ahead too, before it has seen the calls that are still to come.
    const { result, retry } = pass.history;
    const isFatal = outcome?.error && result?.error && retry.includes(source?.header.id ?? -1);
    step.standIn = outcome && !isFatal ? undefined : pass.standInFor(step);
    if (step.standIn) this.#assume({ output: null }, false);
    else if (outcome) this.#assume(outcome, previous !== undefined && !isSame(previous, outcome));
    else pass.block();
  }

  #ruled(ruling: Ruling): Outcome | undefined {
    if (ruling.action === "stop") return undefined;
    if (ruling.action === "return") return this.#packed(() => ruling.value);
    const { record, guess } =
      ruling.action === "give" ? { ...ruling, guess: undefined } : { ...ruling, record: ruling.carryOn };
    return record ? this.pass.trial?.outcomeOf(record) : guess && this.#packed(() => guess.value);
  }

  /** Nothing if the value holds a look-ahead's made-up result. */
  #packed(make: () => unknown): Outcome | undefined {
    try {
      return { output: this.pass.values.packArguments(make(), "value") };
    } catch {
      return undefined;
    }
  }

  #assume(outcome: Outcome, changed: boolean): void {
    const { pass, step } = this;
    Object.assign(step, { outcome, assumed: true });
    if (changed) step.changedSeq = pass.history.seq + 1;
    pass.replay.ready(step, step.old?.place ?? pass.history.lastPlace + 1);
    pass.finished(this);
    pass.wake();
  }
}

function pauseBeforeRetry(thrown: unknown, failures: number, retry: Retry | undefined): number | undefined {
  const own = thrown instanceof StepwellError ? thrown : undefined;
  if (!retry || failures >= retry.maxAttempts || own?.retryable === false) return undefined;
  const backoff = Math.min(retry.backoffMs * retry.backoffMultiplier ** (failures - 1), retry.maxBackoffMs);
  return Math.ceil(Math.max(backoff || 0, own?.retryAfterMs || 0));
}

function unstable({ key }: StepRecord): StepwellError {
  return new StepwellError(
    "unstable_review",
    `What the review "${key}" shows differs on every replay, so no answer can cover it. ` +
      "Get the time, or any random value in it, from a step.",
  );
}

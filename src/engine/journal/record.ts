/** One execution of a step, as the journal tells it. A field that ends in `Seq` is the number of an entry, not a time. */

import type { Packed } from "../../values/packed.js";
import type { Mode, Provenance, Usage } from "../contracts.js";
import type { ChildReport, Failure, Header, Moving, Outcome } from "./entries.js";

export interface Version {
  outcome: Outcome;
  at: number;
  /** When the work that gave it began. */
  from: number;
  seq: number;
  edit: Provenance | undefined;
}

export interface FailedAttempt {
  error: Failure;
  at: number;
  from: number;
  notes: Packed | undefined;
}

export class StepRecord {
  readonly header: Header;
  readonly group: StepRecord | undefined;
  /** The id of the first record in the line of redos that led to this one. */
  readonly origin: number;
  readonly madeSeq: number;
  startedAt: number;

  /** The step's result. A record without one is open. */
  current: Version | undefined;
  /** Results that this record had before it was edited, resumed or reopened. */
  past: Version[] | undefined;
  /** For an open record: the result that the coming one is compared with, to see whether the change goes on. */
  previous: Outcome | undefined;
  /** The result's position in the order of release. A redo keeps the position while it is open. */
  place: number | undefined;
  notes: Packed | undefined;
  /** What the first attempt had noted soon after it began. */
  earlyNotes: Packed | undefined;
  usage: Usage | undefined;
  inner: StepRecord[] | undefined;
  reviews: string[] | undefined;
  /** The step lost a `race` while it was open. */
  cancelled = false;

  /** When the result last came to differ from what later steps had seen. */
  changedSeq = 0;
  /** For a record that replay has stopped coming to: the last suspension at which replay still did. */
  leftSeq: number | undefined;
  /** When the record was last found to stand, in spite of a difference or a change before it. */
  keptSeq = 0;
  /** A second fingerprint that the record matches, because somebody said to keep it for those arguments. */
  keptFp: string | undefined;
  /** The hash of the arguments, unsorted, where new code has only reordered their keys. */
  keptOrder: string | undefined;
  /** The code under which the step was kept or redone, until a call next matches the record exactly. */
  settledUnder: string | undefined;
  moving: Moving | undefined;
  /** When a person last said that the step may be redone. */
  redoSeq = 0;
  /** When a person last answered a keep-or-redo review for other steps, and left this one undecided. */
  undecidedSeq = 0;
  rerun = false;
  replacedBy: StepRecord | undefined;
  /** For a record that holds a review: whether the run asks before it goes on without coming to the record. */
  whenUnreached: "ask" | "ignore" | undefined;

  /** Why a trial goes no further with this open record. */
  stopped: string | undefined;

  attempts: FailedAttempt[] | undefined;
  /** Failed attempts since the step began or was resumed. */
  failures = 0;
  retryAt: number | undefined;
  /** How often the step has been resumed. */
  round = 0;
  /** How often a `once` body has begun. */
  timesBegun = 0;
  /** A `once` body must not begin again unasked: its outcome is not known, or the `resume` was meant for another step. */
  mayHaveRun = false;
  /** For a failed group: the failed steps inside it, and the key of the one whose error it passed on. */
  retry: number[] | undefined;
  culprit: string | undefined;

  /** For a child: what its run said when it last ended. */
  report: ChildReport | undefined;
  /** For a child that is only being replayed: where new code alone gives it another output, that does not count as a change. */
  onlyReplayed = false;

  constructor(header: Header, group: StepRecord | undefined, old: StepRecord | undefined, at: number, seq: number) {
    this.header = header;
    this.group = group;
    this.origin = old?.origin ?? header.id;
    this.previous = old?.outcome ?? old?.previous;
    // A redo that gives the same result must not hide a change from steps that replay has yet to come to.
    this.changedSeq = old?.changedSeq ?? 0;
    this.place = header.place;
    this.settledUnder = header.code;
    this.report = old?.header.child === header.child ? old?.report : undefined;
    this.startedAt = at;
    this.madeSeq = seq;
  }

  get id(): number {
    return this.header.id;
  }

  get key(): string {
    return this.header.key ?? this.header.path;
  }

  get mode(): Mode {
    return this.header.mode ?? "work";
  }

  get outcome(): Outcome | undefined {
    return this.current?.outcome;
  }

  get edited(): boolean {
    return this.current?.edit !== undefined;
  }

  /** A redo would replace a person's edit, of this record's result or of one inside it. */
  get holdsEdit(): boolean {
    return this.edited || (this.inner?.some((inner) => !inner.replacedBy && inner.holdsEdit) ?? false);
  }

  /** The step has been kept, or redone for new code, at least once. */
  get wasSettled(): boolean {
    return this.keptFp !== undefined || this.header.why?.reason === "code";
  }

  /** For a `once` record: the body has begun, or a person has said that the step is done. */
  get tookEffect(): boolean {
    return this.timesBegun > 0 || this.outcome !== undefined;
  }

  /** The newest record of this record's line. */
  get latest(): StepRecord {
    let record: StepRecord = this;
    while (record.replacedBy) record = record.replacedBy;
    return record;
  }

  /** Neither this record nor a group around it has been replaced. */
  get inUse(): boolean {
    return !this.replacedBy && (this.group?.inUse ?? true);
  }

  /** The record is in use, and the last replay came to it. */
  get isReached(): boolean {
    return this.inUse && this.leftSeq === undefined;
  }

  /** Another version of the step has run since this one, and may have undone this one's effects. */
  get isOvertaken(): boolean {
    for (let later = this.replacedBy; later; later = later.replacedBy)
      if (later.madeSeq > this.madeSeq && (!later.header.once || later.timesBegun > 0)) return true;
    return false;
  }

  /**
   * For a copy of the history. `linkWithin` must follow, once all its records are there. The fields are written out, since
   * `Object.assign` is far slower and each edit copies every record.
   */
  copy(group: StepRecord | undefined): StepRecord {
    const copy = new StepRecord(this.header, group, this, this.startedAt, this.madeSeq);
    copy.current = this.current;
    copy.past = this.past;
    copy.previous = this.previous;
    copy.place = this.place;
    copy.notes = this.notes;
    copy.earlyNotes = this.earlyNotes;
    copy.usage = this.usage;
    copy.inner = this.inner;
    copy.reviews = this.reviews;
    copy.cancelled = this.cancelled;
    copy.changedSeq = this.changedSeq;
    copy.leftSeq = this.leftSeq;
    copy.keptSeq = this.keptSeq;
    copy.keptFp = this.keptFp;
    copy.keptOrder = this.keptOrder;
    copy.settledUnder = this.settledUnder;
    copy.moving = this.moving;
    copy.redoSeq = this.redoSeq;
    copy.undecidedSeq = this.undecidedSeq;
    copy.rerun = this.rerun;
    copy.replacedBy = this.replacedBy;
    copy.whenUnreached = this.whenUnreached;
    copy.stopped = this.stopped;
    copy.attempts = this.attempts;
    copy.failures = this.failures;
    copy.retryAt = this.retryAt;
    copy.round = this.round;
    copy.timesBegun = this.timesBegun;
    copy.mayHaveRun = this.mayHaveRun;
    copy.retry = this.retry;
    copy.culprit = this.culprit;
    copy.report = this.report;
    copy.onlyReplayed = this.onlyReplayed;
    return copy;
  }

  linkWithin(records: readonly (StepRecord | undefined)[]): void {
    this.replacedBy &&= records[this.replacedBy.id];
    this.inner &&= this.inner.map(({ id }) => records[id] as StepRecord);
  }

  setVersion(version: Version | undefined): void {
    if (this.current) this.past = [...(this.past ?? []), this.current];
    this.current = version;
  }

  spend(usage: Usage | undefined): void {
    if (usage) this.usage = addUsage(this.usage, usage);
  }
}

export function addUsage(one: Partial<Usage> | undefined, other: Partial<Usage> | undefined): Usage {
  return {
    inputTokens: (one?.inputTokens ?? 0) + (other?.inputTokens ?? 0),
    outputTokens: (one?.outputTokens ?? 0) + (other?.outputTokens ?? 0),
    cost: (one?.cost ?? 0) + (other?.cost ?? 0),
  };
}

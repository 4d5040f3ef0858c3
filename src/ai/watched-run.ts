/** A run and the runs below it, kept up to date from their journals and from this process's live text. */

import { type Mask, replyMaskFor } from "../door/policies/mask.js";
import type { Engine, EventReader, LiveEvent, RunDetail, RunEvent } from "../engine/index.js";
import { type ChildPlace, type Part, RunParts } from "./parts.js";

const CHANGES = /^(step_edited|step_rerun|(child|input|parent)_changed|changes_applied)$/;
const RESTS = /^workflow_(waiting|completed|failed|cancelled)$/;

interface Draft {
  attempt: number;
  text: string;
  /** Its step has completed. It is shown until the step's result has been read. */
  isOver: boolean;
}

/** One run of the tree. */
class Member {
  readonly drafts = new Map<string, Draft>();
  readonly reviewIds = new Map<string, string>();
  reader: EventReader | undefined;
  mask: Mask | undefined;
  detail: RunDetail | undefined;
  parts: (Part | ChildPlace)[] = [];
  seq = 0;
  isChanging = false;
}

export class WatchedRun {
  /** The status of each review of the tree that is no longer open. */
  readonly closedReviews = new Map<string, string>();
  readonly #members = new Map<string, Member>();

  constructor(
    private readonly engine: Engine,
    private readonly runId: string,
  ) {
    this.#member(runId);
  }

  /** An edit or a rerun is being followed, so a result that stands now may yet be replaced. */
  get isChanging(): boolean {
    return [...this.#members.values()].some(({ isChanging }) => isChanging);
  }

  /** As last read. */
  get top(): { detail: RunDetail; mask: Mask } {
    return this.#member(this.runId) as { detail: RunDetail; mask: Mask };
  }

  /** False for an event of another tree. */
  hear(event: LiveEvent): boolean {
    const drafts = this.#members.get(event.runId)?.drafts;
    if (!drafts) return false;
    const step = event.step ?? "";
    const draft = drafts.get(step);
    if (event.type === "text") {
      const before = draft?.attempt === event.attempt && !draft.isOver ? draft.text : "";
      drafts.set(step, { attempt: event.attempt, text: before + event.text, isOver: false });
    } else if (event.childId !== undefined) this.#member(event.childId);
    else if (event.type === "step_completed" && draft) draft.isOver = true;
    else if (/^(attempt_failed|step_failed|step_cancelled)$/.test(event.type)) drafts.delete(step);
    else if (RESTS.test(event.type) || event.type === "workflow_interrupted")
      for (const [key, { isOver }] of drafts) if (!isOver) drafts.delete(key);
    return true;
  }

  /** Reads the runs whose journals have grown, each parent before its children. Throws `not_found` for an unknown run. */
  async refresh(): Promise<void> {
    for (let ids = [...this.#members.keys()]; ids.length > 0; ) {
      const known = this.#members.size;
      const heads = await this.engine.heads(ids);
      for (const id of ids) {
        const { seq, detail } = this.#member(id);
        if ((heads.get(id) ?? 0) > seq || (id === this.runId && !detail)) await this.#read(id);
      }
      ids = [...this.#members.keys()].slice(known);
    }
  }

  /** In order, with each child's in the place of its step. Text that has not begun is left out. */
  parts(runId = this.runId): Part[] {
    const { parts, drafts } = this.#member(runId);
    return parts.flatMap((part) => {
      // A run that is only attached to by its id has another parent, and is no part of this one's message.
      if (part.type === "child")
        return this.#member(part.runId).detail?.parentId === runId ? this.parts(part.runId) : [];
      if (part.type !== "text" || part.liveStep === undefined) return [part];
      // The door has masked it, where it must be.
      const text = drafts.get(part.liveStep)?.text.trim();
      return text ? [{ ...part, text }] : [];
    });
  }

  async #read(runId: string): Promise<void> {
    const member = this.#member(runId);
    const over = [...member.drafts].filter(([, { isOver }]) => isOver);
    member.reader ??= this.engine.reader(runId);
    // Events first: a rest that they tell of then lies before the steps that are read.
    for (const event of await member.reader.read()) this.#fold(member, event);
    const detail = await this.engine.get(runId);
    member.detail = detail;
    member.mask ??= replyMaskFor(this.engine, detail.context);
    member.parts = new RunParts(detail, member.mask, member.reviewIds).list();
    for (const part of member.parts) if (part.type === "child") this.#member(part.runId);
    const live = new Set(member.parts.map((part) => part.type === "text" && part.liveStep));
    for (const [step, draft] of over)
      if (!live.has(step) && member.drafts.get(step) === draft) member.drafts.delete(step);
  }

  #fold(member: Member, { type, seq, step, reviewId, status }: RunEvent): void {
    member.seq = seq;
    if (CHANGES.test(type) || RESTS.test(type)) member.isChanging = CHANGES.test(type);
    if (reviewId === undefined) return;
    if (type === "review_opened" && step !== undefined) member.reviewIds.set(step, reviewId);
    if (type === "review_answered") this.closedReviews.set(reviewId, "answered");
    if (type === "review_closed") this.closedReviews.set(reviewId, status ?? "withdrawn");
  }

  #member(runId: string): Member {
    const member = this.#members.get(runId) ?? new Member();
    this.#members.set(runId, member);
    return member;
  }
}

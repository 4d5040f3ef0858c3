/**
 * Gathers the notices that are to be mailed, so that reviews which open together reach each person in one mail.
 *
 * A digest is first written down under a version, and then carried out. So of many servers one decides what it holds,
 * and after a crash any of them finishes it.
 */
import { addressees, type Engine, NOTICES, type Notice, type Runnable } from "../../engine/index.js";
import { derivedId } from "../../values/ids.js";
import type { Digest } from "./delivery.js";
import { reviewOf } from "./messages.js";

const WAITING = "mail-waiting";
const [DIGESTS, LAST] = ["mail", "last-digest"];
const MOST_NOTICES = 5000;

/** A digest goes when no notice has come for this long. */
const QUIET_MS = 2000;
/** The same, while more runs of those workflows are at work. */
const QUIET_IN_BATCH_MS = 60_000;
/** No notice is held longer than this, or than a quarter of the time to its review's deadline. */
const LONGEST_HOLD_MS = 600_000;

interface Waiting {
  notice: Notice;
  sendBy: number;
}

interface LastDigest extends Digest {
  noticeIds: string[];
  isStarted: boolean;
}

export class Digests {
  constructor(
    private readonly engine: Engine,
    private readonly delivery: Runnable<Digest>,
  ) {}

  /** False if the notice is for nobody. */
  async add(id: string, notice: Notice): Promise<boolean> {
    const review = await reviewOf(this.engine, notice);
    if (review?.status !== "open" || addressees(review, notice.at).length === 0) return false;
    const leftMs = (review.deadline ?? Number.POSITIVE_INFINITY) - notice.at;
    const waiting: Waiting = { notice, sendBy: notice.at + Math.min(LONGEST_HOLD_MS, leftMs / 4) };
    await this.engine.documents.put(WAITING, id, waiting, { ifVersion: 0, runId: notice.runId });
    return true;
  }

  /** Starts the delivery of a digest that is due. Gives whether notices may be left waiting. */
  async sendIfDue(): Promise<boolean> {
    const { documents } = this.engine;
    // Read before the notices, so that a digest which takes them meanwhile makes this version old.
    const { data: last, version = 0 } = (await documents.get<LastDigest>(DIGESTS, LAST)) ?? {};
    if (last && !last.isStarted) return this.#start(last, version);
    const waiting = await documents.list<Waiting>(WAITING, { limit: MOST_NOTICES });
    if (waiting.length === 0) return false;
    if (waiting.length < MOST_NOTICES && !(await this.#isDue(waiting.map(({ data }) => data)))) return true;
    // A slow server may add a notice again that another has already sent.
    const sent = new Set(last?.noticeIds);
    const noticeIds = waiting.map(({ id }) => id);
    const notices = waiting.flatMap(({ id, data }) => (sent.has(id) ? [] : data.notice));
    const next: LastDigest = {
      id: `mail-${derivedId(`${version} ${noticeIds}`)}`,
      notices,
      noticeIds,
      isStarted: false,
    };
    const written = await documents.put(DIGESTS, LAST, next, { ifVersion: version });
    return written === undefined || this.#start(next, written);
  }

  async #isDue(waiting: Waiting[]): Promise<boolean> {
    const now = Date.now();
    const quietMs = now - Math.max(...waiting.map(({ notice }) => notice.at));
    if (quietMs >= QUIET_IN_BATCH_MS || waiting.some(({ sendBy }) => sendBy <= now)) return true;
    if (quietMs < QUIET_MS) return false;
    // A notice goes from a run at work to the outbox, and from there to here. Looking in that order misses none.
    const { documents } = this.engine;
    const atWork = await this.engine.workflowsAtWork();
    const unpassed = (await documents.list<Notice>(NOTICES)).map(({ data }) => data.workflow);
    const workflows = new Set(waiting.map(({ notice }) => notice.workflow));
    if ([...atWork, ...unpassed].some((name) => workflows.has(name))) return false;
    return (await documents.list(WAITING, { limit: MOST_NOTICES })).length === waiting.length;
  }

  async #start({ id, notices, noticeIds }: LastDigest, version: number): Promise<true> {
    const { documents } = this.engine;
    if (notices.length > 0) await this.engine.start(this.delivery, { id, notices }, { id });
    await Promise.all(noticeIds.map((noticeId) => documents.delete(WAITING, noticeId)));
    const done: LastDigest = { id, notices: [], noticeIds, isStarted: true };
    await documents.put(DIGESTS, LAST, done, { ifVersion: version });
    return true;
  }
}

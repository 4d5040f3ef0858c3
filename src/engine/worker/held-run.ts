/** A run while a worker holds it: from the claim, through one pass or more, until it is suspended or lost. */
import { StepwellError } from "../../errors.js";
import type { RunRow } from "../../store/rows.js";
import type { Release } from "../../store/statements.js";
import type { RunInfo } from "../contracts.js";
import { Children } from "../execute/children.js";
import type { Relatives, WorkerPort } from "../execute/context.js";
import { DroppedReviews } from "../execute/dropped-reviews.js";
import { inspectorFor } from "../execute/dry-pass.js";
import { OnceElsewhere } from "../execute/once-elsewhere.js";
import { Pass, type PassOptions, type Replayable } from "../execute/pass.js";
import { type Suspension, suspensionAsFailed, suspensionForQuestion, suspensionOf } from "../execute/suspend.js";
import { noteLetGo } from "../journal/cancelled-at-work.js";
import type { Database } from "../journal/database.js";
import type { Entry, RunResult } from "../journal/entries.js";
import { laneAfterDeploy, laneForNewInput } from "../journal/lanes.js";
import type { LoadedRun } from "../journal/loaded-run.js";
import { Journal } from "../journal/writer.js";
import { cancelHeld, failHeld, keepsCrashing, unwritable } from "./forced-ends.js";
import { definitionsFrom, onChangeIn, renewContext } from "./inherited.js";
import { codeObstacle, inputObstacle, type Obstacle } from "./obstacles.js";
import { stayedHeld } from "./staying.js";
import { bytesOf, canStayWarm, type LivePass, newsFor } from "./warm.js";

/** After this many crashes without progress a run is tried apart from others like it, and then this many times more. */
const SUSPECT_LOSSES = 2;
const MOST_PROBES = 3;

const LET_GO = new StepwellError("cancelled", "The run was cancelled, or its worker has let go of it.");

/** What a worker knows of a run's journal as it takes the run. */
export interface Known {
  /** The run as loaded, if it was created with this claim. */
  fresh?: LoadedRun;
  /** The number of its last entry, as a claim from the queue found it. */
  head?: number;
}

export class HeldRun {
  /** How the run was let go, if that is in the journal. */
  release: Release | undefined;
  readonly #run: RunInfo;
  readonly #children: Children;
  readonly #onceElsewhere: OnceElsewhere;
  #fresh: LoadedRun | undefined;
  #claimedHead: number | undefined;
  #journal: Journal | undefined;
  #warm: LivePass | undefined;
  #pass: Pass | undefined;
  #state: "working" | "stopping" | "lost" = "working";
  /** Why the journal takes no more of this run's entries. */
  #unwritable: StepwellError | undefined;
  /** All that new code has changed in the run has been seen, so the redos for it may begin. */
  #isCodeChecked = false;
  /** New input has given the run other keys, so it must queue under those before it does any work. */
  #hasMoved = false;
  /** The latest that the store has said of the journal's end before it was read. */
  #knownHead = 0;
  #lapses: number;
  #suspending = false;
  #refreshing = false;
  #wantsRefresh = false;
  #owesRefresh = false;
  #acquit: (() => void) | undefined;

  constructor(
    private readonly db: Database,
    private readonly worker: WorkerPort,
    readonly row: RunRow,
    readonly workerId: string,
    { fresh, head }: Known,
  ) {
    this.#fresh = fresh;
    this.#claimedHead = head;
    this.#lapses = worker.leaseLapses;
    this.#run = db.info(row);
    this.#onceElsewhere = new OnceElsewhere(db, row, worker, fresh !== undefined);
    this.#children = new Children(db, row, worker, (owner) => this.#onceElsewhere.needsGuard(owner));
  }

  /** The run as this worker left it, if that is known. */
  get left(): RunRow | undefined {
    const { release } = this;
    return release && { ...this.row, ...release, worker: null, updatedAt: release.at };
  }

  /** The write that lets go of the run may have landed, and others may have changed the run since. */
  get isLeaving(): boolean {
    return this.#suspending || this.release !== undefined;
  }

  /** The memory that the suspended run takes, if it is warm. It may then be given to `takeAgain`, and else to `abandon`. */
  get warmBytes(): number | undefined {
    return this.#warm && this.#state === "working" ? bytesOf(this.#warm) : undefined;
  }

  /** For a warm run that its worker has claimed. `work` must follow. */
  takeAgain(row: RunRow, { head }: Known): void {
    this.#claimedHead = head;
    Object.assign(this.row, row);
    this.release = undefined;
    this.#onceElsewhere.afterSuspension();
  }

  async work(): Promise<void> {
    const warm = this.#warm && (await this.#wake(this.#warm));
    const journal = warm?.journal ?? (await this.#openJournal());
    if (!journal) return noteLetGo(this.db, this.workerId, this.row.id);
    const { loaded } = journal;
    this.#journal = journal;
    this.catchUp(this.#knownHead);
    try {
      const run = await this.#replayable(loaded);
      if (run && !warm && !this.#fresh && (await this.#changedLanes(run))) return;
      if (loaded.history.losses >= SUSPECT_LOSSES) await this.#probe(journal);
      if (warm) await this.#drive(warm);
      while (this.#state === "working" && !this.release) {
        // A child that its parent's code does not call is set aside, and is resumed by code that does.
        if (!run || loaded.history.isCancelRequested) await this.#cancelAsRequested(journal);
        else if (loaded.history.probes > MOST_PROBES) await this.#fail(journal, keepsCrashing(loaded));
        else await this.#advance(journal, run);
      }
      while (this.#state === "stopping" && !this.release) await this.#interrupt(journal);
      if (run) this.#remember(run);
      if (this.#unwritable) await failHeld(this.db, this, this.#unwritable);
      if (this.#state === "lost") {
        await this.#children.afterLoss();
        await noteLetGo(this.db, this.workerId, this.row.id);
      }
    } finally {
      this.#acquit?.();
      if (!this.#warm) this.#pass?.kill(LET_GO);
      journal.close();
      // A map's outgrown tables keep this object until a full collection, and would keep the pass with it.
      this.#pass = this.#warm?.pass;
      this.#journal = this.#fresh = undefined;
    }
  }

  /** Nothing if the run has been lost already. */
  async #openJournal(): Promise<Journal | undefined> {
    const { db, row } = this;
    const loaded = this.#fresh ?? (await db.read(row.id));
    // Whoever takes a run from its worker adds an entry. One that comes after this reading fences the next write.
    const isAsClaimed = this.#fresh || loaded.last.seq === this.#claimedHead;
    if (!isAsClaimed && !(await db.store.leases.holds(this.workerId, row.id))) return undefined;
    return new Journal(db, this.#run, loaded, this.workerId, {
      news: (entries) => this.#news(entries),
      lost: () => this.abandon(),
      isInDoubt: () => this.#isInDoubt(),
      unwritable: (error) => {
        this.#unwritable = unwritable(error);
        this.abandon();
      },
    });
  }

  /** True once for each lapse of the lease. */
  #isInDoubt(): boolean {
    const known = this.#lapses;
    this.#lapses = this.worker.leaseLapses;
    return this.#lapses !== known;
  }

  /** Sets the kept pass going again. Gives nothing if the run must replay. */
  async #wake(warm: LivePass): Promise<LivePass | undefined> {
    const { pass, journal } = warm;
    this.#warm = undefined;
    const definition = await this.worker.definitionFor(this.row);
    const [news] = await Promise.all([
      definition && newsFor(warm, { definition, code: this.db.codeOf(definition) }),
      this.#children.refresh(),
    ]);
    if (!news || pass.state !== "paused") return void pass.kill(LET_GO);
    journal.reopen();
    pass.state = "going";
    pass.news(news);
    return warm;
  }

  /** Reads others' entries, if `head`, which the store gives as the run's last, is past those that are known. */
  catchUp(head = Number.POSITIVE_INFINITY): void {
    const journal = this.#journal;
    if (!journal) this.#knownHead = Math.max(this.#knownHead, head);
    else if (head > journal.head) journal.catchUp();
  }

  /** A child has ended, or a shared review has its answer. News that is not cleared here keeps the run in the queue. */
  refresh(): void {
    const pass = this.#pass;
    this.#wantsRefresh = true;
    if (this.#refreshing || this.#suspending || pass?.state !== "going" || !pass.live) return;
    const refresh = async (): Promise<void> => {
      this.#refreshing = true;
      this.#wantsRefresh = false;
      try {
        await this.db.store.leases.clearNews(this.workerId, this.row.id);
        await this.#children.refresh();
      } finally {
        this.#refreshing = false;
      }
      pass.news();
      if (this.#wantsRefresh) this.refresh();
    };
    pass.during(refresh()).catch((error) => this.db.observer.fault(error, this.row.id));
  }

  /** This worker has let go of a child of the run. */
  childSuspended(row: RunRow): void {
    this.#children.heard(row);
    // Its end has also left news in the store, which is cleared before the run is suspended.
    this.#owesRefresh ||= row.result !== null;
    this.#pass?.news();
  }

  /** Lets the bodies at work finish, and then hands the run back. With `now`, aborts them. */
  stop(now: boolean): void {
    if (this.#state === "working") this.#state = "stopping";
    if (now) this.#pass?.kill(new StepwellError("interrupted", "The worker is stopping."));
    else this.#pass?.halt();
  }

  abandon(): void {
    this.#state = "lost";
    this.#pass?.kill(LET_GO);
    this.#journal?.close();
  }

  #news(entries: Entry[]): void {
    const pass = this.#pass;
    if (pass?.history.isCancelRequested) pass.windDown(LET_GO);
    else if (pass?.live && pass.history.requests.length > 0) pass.halt();
    pass?.news(entries);
  }

  async #replayable(loaded: LoadedRun): Promise<Replayable | undefined> {
    const { db, row, worker } = this;
    const definition = await worker.definitionFor(row);
    if (!definition) return undefined;
    const code = db.codeOf(definition);
    const { name, version } = definition;
    if (version !== undefined && (row.versionOf !== name || version > (row.version ?? 0))) {
      await db.store.leases.setVersion(row.id, name, version);
      Object.assign(row, { version, versionOf: name });
    }
    const run = { db, run: this.#run, loaded, definition, code };
    if (this.#fresh) return run;
    const definitions = await definitionsFrom(db, worker, row, definition);
    await renewContext(db, row, this.#run, definitions);
    return { ...run, onChange: onChangeIn(definitions) };
  }

  /** A run that was let in under other limits than its workflow now has goes back to the queue, under those. */
  async #changedLanes({ definition, loaded }: Replayable): Promise<boolean> {
    const lane = laneAfterDeploy(definition, loaded, this.row.lane);
    if (lane !== undefined) await this.db.store.queues.putBack(this.row, lane);
    return lane !== undefined;
  }

  /** Comes before the new input is put in force, so that no crash can leave the run under its old keys. */
  async #moveForNewInput({ definition, loaded }: Replayable): Promise<void> {
    const lane = laneForNewInput(definition, loaded, this.row.lane);
    if (lane === undefined) return;
    await this.db.store.queues.move(this.row, lane);
    this.row.lane = lane;
    this.#hasMoved = true;
  }

  /** Takes the run one pass further, or one question. */
  async #advance(journal: Journal, run: Replayable): Promise<void> {
    const { history } = run.loaded;
    if (history.requests.length > 0) await this.#moveForNewInput(run);
    const { seq } = history;
    const obstacle = this.#fresh ? undefined : await inputObstacle(run);
    if (obstacle) return this.#deal(journal, obstacle, seq);
    if (history.requests.length === 0) return this.#hasMoved ? this.stop(false) : this.#live(journal, run);
    // Differences that nobody asked for are settled first, since afterwards they could not be told from the edit's.
    const count = history.requests.length;
    const check = this.#newPass({ ...run, purpose: "code-check", inspector: inspectorFor(run) });
    await check.idle();
    if (check.state !== "going") return;
    const settled = this.#writeSettled(journal, check);
    const found = await codeObstacle(run, check, new DroppedReviews(run));
    if (found) return this.#deal(journal, found, seq + settled);
    this.#isCodeChecked = true;
    journal.append({ type: "changes_applied", at: this.db.now(), count });
  }

  async #live(journal: Journal, run: Replayable): Promise<void> {
    const { history } = run.loaded;
    this.#onceElsewhere.forget();
    await this.#children.prepare(history);
    if (this.#state !== "working" || history.requests.length > 0 || history.isCancelRequested) return;
    const dropped = new DroppedReviews(run);
    const pass: Pass = this.#newPass({
      ...run,
      purpose: "live",
      live: { journal, relatives: this.#relatives(), worker: this.worker, workerId: this.workerId },
      isCodeChecked: this.#isCodeChecked,
      inspector: inspectorFor(run, (id) => this.#children.rowOf(id)),
      mayBegin: (steps) => dropped.mayBegin(pass, steps),
      watch: this.#acquit && (() => history.losses === 0 && this.#acquit?.()),
    });
    return this.#drive({ journal, run, pass, dropped });
  }

  /** Follows a live pass until the run is suspended, or needs another pass. */
  async #drive(live: LivePass): Promise<void> {
    const { journal, run, pass, dropped } = live;
    const { history } = run.loaded;
    const going = (): boolean => pass.state === "going";
    for (await pass.idle(); going(); await pass.idle()) {
      if (!pass.dry && (await stayedHeld(pass, this.worker, this.#children))) continue;
      if (this.#owesRefresh && !pass.end && !pass.dry) {
        this.#owesRefresh = false;
        this.refresh();
        continue;
      }
      if (!going()) return;
      pass.state = "paused";
      this.#writeSettled(journal, pass);
      const { seq } = history;
      const obstacle = pass.dry || pass.replay.matcher.hasSpare ? await codeObstacle(run, pass, dropped) : undefined;
      // After news the questions may be out of date, and a new pass finds them again.
      if (obstacle) return this.#deal(journal, obstacle, pass.dry && pass.newsCount > 0 ? -1 : seq);
      this.#isCodeChecked ||= pass.dry;
      if (pass.dry) return;
      const suspended = await this.#suspend(journal, seq, async () => {
        await this.#children.cancelUnwanted(pass);
        return suspensionOf(pass);
      });
      if (suspended) return this.#keepWarm(live, suspended);
      if (pass.state === "paused") pass.state = "going";
    }
  }

  /** Under a clock that skips, as in a user's tests, every wake replays, which shows up code that cannot be replayed. */
  #keepWarm(live: LivePass, suspension: Suspension): void {
    if (!this.worker.staysHeld || !canStayWarm(live, suspension)) return;
    for (const entry of suspension.entries) live.pass.history.apply(entry);
    live.pass.keepWarm();
    this.#warm = live;
  }

  /** Gives the number of entries. */
  #writeSettled(journal: Journal, { replay }: Pass): number {
    const entries = replay.settled.splice(0);
    for (const entry of entries) journal.append(entry);
    return entries.length;
  }

  #relatives(): Relatives {
    return {
      runChild: (attempt) => this.#children.run(attempt),
      catchUp: (time, on) => this.#children.catchUp(time, on),
      cancelChild: (id) => this.#children.cancel(id),
      mayHaveDone: (owner) => this.#onceElsewhere.mayHaveDone(owner),
    };
  }

  /** A child that has just replayed under this code need not be replayed by its parent. */
  #remember({ code, loaded }: Replayable): void {
    if (this.row.parentId === null || !this.release || this.release.status === "queued") return;
    const { report }: Partial<RunResult> = JSON.parse(this.release.result ?? "{}");
    code.rememberChild(this.row.id, report ?? this.left, loaded.history);
  }

  /** `seq` is where the history stood when the obstacle was looked for. */
  async #deal(journal: Journal, obstacle: Obstacle, seq: number): Promise<void> {
    if (this.#state !== "working") return;
    if ("entries" in obstacle) for (const entry of obstacle.entries) journal.append(entry);
    else if ("error" in obstacle) await this.#fail(journal, obstacle.error);
    else await this.#suspend(journal, seq, () => suspensionForQuestion(journal.loaded, obstacle, this.db.now()));
  }

  #newPass(options: PassOptions): Pass {
    this.#pass?.kill(LET_GO);
    this.#pass = new Pass(options);
    return this.#pass;
  }

  /** Nothing if there has been news since the history stood at `seq`, or before the suspension was on disk. */
  async #suspend(
    journal: Journal,
    seq: number,
    make: () => Suspension | Promise<Suspension>,
  ): Promise<Suspension | undefined> {
    const { history } = journal.loaded;
    if (history.seq !== seq) return undefined;
    this.#suspending = true;
    const { entries, release } = await make();
    if (history.seq === seq && (await journal.suspend(entries, release))) this.release = release;
    this.#suspending = false;
    return this.release && { entries, release };
  }

  async #probe(journal: Journal): Promise<void> {
    // During the trial a suspect child could not have its turn, and another child's crash would count as this run's.
    await this.#children.letGoFirst();
    this.#acquit = await this.worker.quarantine();
    await journal.commitOrClose({ type: "workflow_probed", at: this.db.now() });
  }

  #fail(journal: Journal, { code, message }: StepwellError): Promise<unknown> {
    const { history } = journal.loaded;
    return this.#suspend(journal, history.seq, () => suspensionAsFailed(history, { code, message }, this.db.now()));
  }

  #interrupt(journal: Journal): Promise<unknown> {
    const at = this.db.now();
    const release: Release = { status: "queued", wakeAt: at, result: null, at };
    return this.#suspend(journal, journal.loaded.history.seq, () => ({
      entries: [{ type: "workflow_interrupted", at }],
      release,
    }));
  }

  async #cancelAsRequested(journal: Journal): Promise<void> {
    await journal.flush();
    await cancelHeld(this.db, this);
    this.abandon();
  }
}

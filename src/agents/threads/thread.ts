/**
 * A thread: the agent calls of one run that share a conversation.
 *
 * The conversation is stored nowhere as a whole. Each call's step has its message in its arguments, its rounds of tool
 * calls in its notes and its reply as its result, and every pass puts them together again as the results are released.
 * A call declares only a hash of what came before it. So the journal and a replay grow linearly, and a change to any
 * earlier part gives the later calls other arguments.
 */

import type { Call, Recorded, Scope, Task } from "../../engine/index.js";
import type { Message, ModelFile } from "../../models/contract.js";
import { digest } from "../../values/ids.js";
import { promptText, toText } from "../../values/text.js";
import { type Conversation, type Exchange, type Summary, said, summarised } from "./conversation.js";
import { refuseOtherRuns } from "./other-runs.js";

/** One call's part in its thread. The tool loop reads `before`, and fills in the rest as it goes. */
export interface ThreadTurn {
  readonly before: Conversation;
  /** The model's calls of tools, and their results. */
  readonly rounds: Message[];
  summary?: Summary | undefined;
}

/** The note `exchange` of a call's step. */
interface Noted {
  /** The hash of its message, so that a redo for another message counts as a change even if the reply is the same. */
  message: string;
  rounds?: Message[] | undefined;
  summary?: Summary | undefined;
}

/** Providers refuse an empty message, and some refuse a person's message straight after a tool's result. */
const NO_REPLY = "(No reply was given.)";

/** By pass. */
const THREADS = new WeakMap<Scope["results"], Map<string, Thread>>();

/** Makes the call once the thread's earlier calls have ended. `work` does in the call's body what `call.body` would. */
export function callInThread(
  scope: Scope,
  name: string,
  call: Call,
  work: (task: Task, turn: ThreadTurn) => Promise<unknown>,
): Promise<unknown> {
  const threads = THREADS.get(scope.results) ?? new Map<string, Thread>();
  const thread = threads.get(name) ?? new Thread(name);
  THREADS.set(scope.results, threads.set(name, thread));
  return thread.inOrder(scope, () => scope.call(thread.continuedBy(scope, call, work)));
}

class Thread {
  #summary: string | undefined;
  #exchanges: Exchange[] = [];
  /** Of all that has been said. Nothing while that is nothing. */
  #hash: string | undefined;
  #unfinished = 0;
  #lastEnded: Promise<unknown> = Promise.resolve();

  constructor(private readonly name: string) {}

  /** Calls go one at a time, in the order in which they were made. One that loses a `race` never settles, and ends there. */
  inOrder(scope: Scope, begin: () => Promise<unknown>): Promise<unknown> {
    const before = this.#lastEnded;
    const result = this.#unfinished++ === 0 ? begin() : before.then(begin);
    const ended = new Promise<void>((end) => {
      result.then(
        () => end(),
        () => end(),
      );
      scope.whenLost(end);
    });
    this.#lastEnded = Promise.all([before, ended]).then(() => void this.#unfinished--);
    return result;
  }

  continuedBy(scope: Scope, call: Call, work: (task: Task, turn: ThreadTurn) => Promise<unknown>): Call {
    const isFirst = this.#hash === undefined;
    return {
      ...call,
      args: { ...call.args, thread: this.name, conversation: this.#hash },
      body: async (task) => {
        if (isFirst && !scope.dry) await task.outside(refuseOtherRuns(task.run, this.name));
        const turn: ThreadTurn = { before: { summary: this.#summary, exchanges: this.#exchanges }, rounds: [] };
        try {
          return await work(task, turn);
        } finally {
          const { rounds, summary } = turn;
          const exchange: Noted = {
            message: scope.hash(messageIn(task.args)),
            ...(rounds.length > 0 && { rounds }),
            ...(summary && { summary }),
          };
          task.note({ exchange });
        }
      },
      onRelease: (recorded) => this.#add(scope, recorded),
    };
  }

  /**
   * A failed call is left out, since its message may be what a guardrail or the model refused. But tools that it has
   * called have had their effects, and the model must know of those.
   */
  #add(scope: Scope, { args, notes, result }: Recorded): void {
    const { rounds = [], summary } = (notes.exchange ?? {}) as Partial<Noted>;
    if (!result && rounds.length === 0) return;
    const reply = result ? toText(result.value) : "";
    const exchange = [messageIn(args), ...rounds, said(reply.trim() ? reply : NO_REPLY)];
    if (summary) {
      this.#exchanges = [...summarised({ exchanges: this.#exchanges }, summary).exchanges];
      this.#summary = summary.text;
    }
    this.#exchanges.push(exchange);
    this.#hash = digest(JSON.stringify([this.#hash, scope.hash([summary, exchange])]));
  }
}

function messageIn(args: Record<string, unknown>): Message {
  const { prompt, input, files } = args as { prompt?: string; input: unknown; files?: ModelFile[] };
  return { role: "user", text: promptText(prompt ?? "", input), ...(files && { files }) };
}

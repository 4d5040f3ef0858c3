/**
 * The calls of a stage with `each`: one for a file, or one for each of its parts. A call is known by a hash of all that it
 * is sent, and is not made if an earlier version of the stage, finished or not, has its reply. It is workflow code.
 */

import { isDeepStrictEqual } from "node:util";
import { estimateTokenCount } from "tokenx";
import type { DocumentText } from "../../documents/index.js";
import { type Services, servicesOf } from "../../door/services.js";
import { codeOf } from "../../errors.js";
import { USUAL_CONTEXT } from "../../models/contract.js";
import { assemble, convertDocument, isItem, type Part, type Stage } from "../contracts/index.js";
import { resultOf, type StageResult } from "../state/job.js";
import { jobOf } from "../state/ledger.js";
import { readLayout } from "../state/location.js";
import { hashOfOpened } from "../sync/opened.js";
import type { Sources } from "../sync/sources.js";
import { chore, type ItemReply, type Making, scope } from "./calls.js";
import { likelyModel } from "./model.js";
import { partsOf } from "./splitting.js";

export const PART = "part";
const AT_ONCE = 4;
/** By the error, the length in characters at which a text is no longer its likely cause. */
const TOO_SHORT_TO_BLAME: Record<string, number> = { model_context: 1000, model_length: 8000 };
/** After a refusal, parts are this share of the refused text at most. */
const SHRINK = 0.6;

export type Reply = ItemReply;

/** `tooLong` is the length of a text that the model could not take. */
type Outcome = Reply | { tooLong: number };

export interface Earlier {
  replies: Record<string, Reply>;
  /** Each file that was too long, with the length of what was refused. */
  refusals: [file: string, length: number][];
  /** The stage's last result, with any edit. */
  last: StageResult | undefined;
  /** The most tokens that one call's file or part may have. */
  room: number;
}

/** A person who has a finished stage run again, although nothing has changed, wants new replies. Older ones then do not count. */
export function earlierCalls({ workspace, sources: { stage }, past }: Making, shared: Part[]): Promise<Earlier> {
  return chore("earlier calls", {}, async (task) => {
    const line = task.lineageOfGroup(PART);
    const afresh = line.findIndex(({ isRerun, args }, at) => {
      const before = line[at + 1];
      return isRerun && before?.output !== undefined && isDeepStrictEqual(args, before.args);
    });
    const calls = (afresh < 0 ? line : line.slice(0, afresh + 1)).toReversed().flatMap(({ inner }) => inner);
    const outcomes = calls.map(({ args, output }) => ({ ...(args as Asked), outcome: output as Outcome }));
    const [layout, job] = [await readLayout(workspace), await jobOf(workspace, task.run.id)];
    const holds = ({ opened = {} }: Reply): boolean =>
      Object.entries(opened).every(([path, hash]) => hashOfOpened(layout, job, path) === hash);
    return {
      replies: Object.fromEntries([
        ...Object.entries(past?.replies ?? {}),
        ...outcomes.flatMap(({ request, outcome }) =>
          "text" in outcome && holds(outcome) ? [[request, outcome]] : [],
        ),
      ]),
      refusals: outcomes.flatMap(({ file, outcome }) => ("tooLong" in outcome ? [[file, outcome.tooLong]] : [])),
      last: resultOf(line.find(({ output }) => output !== undefined)),
      room: roomFor(servicesOf(task.run), stage, shared, past?.model),
    } satisfies Earlier;
  });
}

function roomFor(services: Services, stage: Stage, shared: Part[], model?: string): number {
  const { system, prompt } = assemble(shared);
  const { contextTokens = USUAL_CONTEXT } = likelyModel(services, stage, model).terms;
  // The other half is for the reply.
  return Math.max(contextTokens - estimateTokenCount(system + prompt), contextTokens / 4) / 2;
}

const fitsIn = (room: number, part: string): boolean =>
  part.length <= room || (part.length <= room * 10 && estimateTokenCount(part) <= room);

/** How many calls a stage makes that has no earlier replies, if the model refuses none. */
export async function callsFor(services: Services, { stage, parts }: Sources): Promise<number> {
  const { each } = stage.contract;
  const items = parts.filter((part) => each && isItem(each, part));
  const room = roomFor(
    services,
    stage,
    parts.filter((part) => !items.includes(part)),
  );
  let calls = 0;
  for (const item of items) {
    const text = item.text ?? (await textOfPdf(item))?.text ?? "";
    calls += partsOf(text, (part) => fitsIn(room, part)).length;
  }
  return calls;
}

/** Nothing for another kind of file, or a PDF that cannot be read. The text is kept in the workspace `keptIn`, if that is given. */
export async function textOfPdf({ bytes, mediaType, path }: Part, keptIn?: string): Promise<DocumentText | undefined> {
  if (!bytes || mediaType !== "application/pdf") return undefined;
  try {
    return await convertDocument(bytes, { name: path, keptIn });
  } catch (error) {
    if (codeOf(error) === "unreadable_file") return undefined;
    throw error;
  }
}

interface Asked {
  file: string;
  request: string;
}

interface FileCalls {
  file: string;
  /** Empty for a file that cannot be cut, such as a picture. */
  text: string;
  /** The hash of all that the call for this part, or for the whole text, is sent. */
  requestOf(part: string): string;
  /** Makes that call. */
  ask(part: string): Promise<Reply>;
  queue: Queue;
}

/** Makes a call when its turn comes. */
export type Queue = <T>(call: () => Promise<T>) => Promise<T>;

/**
 * Each call is a branch of its own, so that `resume` retries all that failed. The engine's limit on branches counts
 * steps, which would leave every call unfinished until the last had its reply. This one counts whole calls.
 */
export function queueOfCalls(count: number): Queue {
  const branch = scope().fork(Number.POSITIVE_INFINITY, count);
  const waiting: (() => void)[] = [];
  let free = AT_ONCE;
  return async (call) => {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await branch().enter(call);
    } finally {
      free++;
      waiting.shift()?.();
    }
  };
}

export type Answered = { part: string; request: string } & ({ reply: Reply } | { error: unknown });

/** Every part of the file, in order, with its reply or its error. */
export async function callFor(calls: FileCalls, { replies, refusals, room }: Earlier): Promise<Answered[]> {
  const errors = new Map<string, unknown>();
  const known = new Map(Object.entries(replies));
  const refused = refusals.flatMap(([file, length]) => (file === calls.file ? length : []));
  const isSettled = (part: string): boolean => known.has(calls.requestOf(part)) || errors.has(part);
  const fits = (part: string): boolean =>
    refused.every((length) => part.length <= length * SHRINK) && fitsIn(room, part);
  const attempt = async (part: string): Promise<void> => {
    try {
      const outcome = await calls.queue(() => callOnce(calls, part));
      if ("tooLong" in outcome) refused.push(outcome.tooLong);
      else known.set(calls.requestOf(part), outcome);
    } catch (error) {
      errors.set(part, error);
    }
  };
  for (;;) {
    const parts = partsOf(calls.text, (part) => isSettled(part) || fits(part));
    const [longest, ...others] = [...new Set(parts)]
      .filter((part) => !isSettled(part))
      .sort((one, other) => other.length - one.length);
    if (longest === undefined)
      return parts.map((part) => {
        const request = calls.requestOf(part);
        const reply = known.get(request);
        return { part, request, ...(reply ? { reply } : { error: errors.get(part) }) };
      });
    // The longest goes first, so that a model with a small context refuses one call and not all of them.
    await attempt(longest);
    const error = errors.get(longest);
    if (codeOf(error) === "model_context") for (const part of others) errors.set(part, error);
    else if (isSettled(longest)) await Promise.all(others.map(attempt));
  }
}

function callOnce({ file, requestOf, ask }: FileCalls, part: string): Promise<Outcome> {
  const args = { file, request: requestOf(part) } satisfies Asked;
  return scope().call<Outcome>({
    kind: PART,
    mode: "group",
    name: PART,
    key: `${file} ${args.request.slice(0, 8)}`,
    args,
    onChange: "redo",
    pure: true,
    body: () =>
      ask(part).catch((error) => {
        if (part.length > (TOO_SHORT_TO_BLAME[codeOf(error) ?? ""] ?? part.length)) return { tooLong: part.length };
        throw error;
      }),
  });
}

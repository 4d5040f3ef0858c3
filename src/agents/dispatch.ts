/** Carries out the tool calls of one turn. What goes wrong with a call is told to the model, unless the door refused. */

import type { ToolUse } from "../door/guard.js";
import { isRefusal } from "../door/refusals.js";
import { servicesOf } from "../door/services.js";
import type { Call, Scope, Task } from "../engine/index.js";
import { messageOf, StepwellError } from "../errors.js";
import type { AssistantMessage, Message, ToolCall, ToolResult } from "../models/contract.js";
import { dropNulls } from "../models/shapes.js";
import { isHarmless, isTool, type Tool } from "../tools/contract.js";
import { parse } from "../values/schemas.js";
import { toText } from "../values/text.js";
import { servingCall, wordedResult } from "./ai-tools.js";
import type { LoopOptions } from "./contracts.js";
import type { Kit } from "./equipment.js";
import type { Stopwatch } from "./limits.js";
import { cleared, toolCall } from "./tool-calls.js";

interface Round {
  scope: Scope;
  options: LoopOptions;
  kit: Kit;
  stopwatch: Stopwatch;
  /** Of the turn. */
  number: number;
  /** What the model was sent in the turn. */
  messages: readonly Message[];
}

interface Done {
  result: ToolResult;
  /** The arguments, where a person changed them. */
  edited?: unknown;
}

/** A result beyond this would crowd out the rest of most models' context. The step keeps all of it. */
const LONGEST_RESULT = 200_000;

/** Gives the two messages that the transcript gains. Calls overlap only where every one of them may. */
export async function dispatch(
  round: Round,
  { toolCalls, message }: { toolCalls: ToolCall[]; message: AssistantMessage },
): Promise<Message[]> {
  const overlaps = toolCalls.every(({ name }) => {
    const item = round.kit.items.get(name);
    return isTool(item) ? isHarmless(item) : (item?.overlaps ?? false);
  });
  const started: Promise<Done>[] = [];
  for (const [index, call] of toolCalls.entries()) {
    started.push(carryOut(round, call, `${round.number}.${index + 1}`));
    if (!overlaps) await started.at(-1);
  }
  await Promise.allSettled(started);
  const done = await Promise.all(started);
  let index = 0;
  const parts = message.parts.map((part) => {
    const edited = part.type === "tool-call" ? done[index++]?.edited : undefined;
    return edited === undefined ? part : { ...part, input: edited };
  });
  return [
    { role: "assistant", parts },
    { role: "tool", results: done.map(({ result }) => result) },
  ];
}

async function carryOut(round: Round, { id, name, input, problem }: ToolCall, key: string): Promise<Done> {
  const { kit, options } = round;
  const listed = kit.items.get(name);
  const item = isTool(listed) ? servingCall(round.scope, listed, id, round.messages) : listed;
  const spec = kit.specs.find((one) => one.name === name);
  const failed = (output: string): ToolResult => ({ id, name, output, isError: true });
  if (!item || !spec)
    return {
      result: failed(`There is no tool "${name}". The tools are: ${[...kit.items.keys()].join(", ") || "none"}.`),
    };
  if (problem !== undefined) return { result: failed(problem) };
  const asked = dropNulls(input, spec.input);
  let args = asked;
  let result: ToolResult;
  try {
    const { args: approved, mayBeRepeat } = isTool(item)
      ? await cleared(round.scope, { tool: item, args }, key)
      : { args, mayBeRepeat: false };
    args = approved;
    const output = isTool(item)
      ? await work(round, { tool: item, args }, { key, mayBeRepeat })
      : await item.perform(
          (await round.scope.outside(parse(item.input, args, "bad_arguments", `The input of "${name}"`))) as never,
          key,
        );
    if (options.onResult) await options.onResult({ name, args, result: output });
    const wording = isTool(item) ? wordedResult(round.scope, { tool: item, args }, id, output) : undefined;
    const said = wording ? await wording : { output };
    result = { id, name, ...said, output: shortened(toText(said.output ?? "Done.")) };
  } catch (error) {
    if (isRefusal(error) || !(error instanceof StepwellError)) throw error;
    result = failed(shortened(messageOf(error)));
  }
  if (toText(args) === toText(asked)) return { result };
  const output = `A person changed the arguments to ${toText(args)} before the call.\n\n${result.output}`;
  return { result: { ...result, output }, edited: args };
}

function work(
  { scope, options, stopwatch }: Round,
  { tool, args }: ToolUse,
  step: Pick<Call, "key" | "mayBeRepeat">,
): Promise<unknown> {
  const timed: Tool = {
    ...tool,
    run: (made, context) =>
      stopwatch.time(context.signal, (signal) => tool.run(made, Object.create(context, { signal: { value: signal } }))),
  };
  const body = (task: Task): Promise<unknown> =>
    servicesOf(task.run).door.callTool(task, {
      tool: stopwatch.isLimited ? timed : tool,
      args,
      timeoutMs: options.timeoutMs,
    });
  return scope.call({ ...toolCall(scope, { tool, args }, { timeoutMs: options.timeoutMs }), ...step, body });
}

function shortened(text: string): string {
  if (text.length <= LONGEST_RESULT) return text;
  return `${text.slice(0, LONGEST_RESULT)}\n[Cut off: ${text.length - LONGEST_RESULT} more characters.]`;
}

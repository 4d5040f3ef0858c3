/** Has a model fill a stage's draft: with file tools, in a scratch copy, or in its reply, as the model is able. */
import { posix } from "node:path";
import type { Answer, LoopOptions } from "../../agents/contracts.js";
import { runLoop } from "../../agents/loop.js";
import { formatOf } from "../../documents/index.js";
import { codeOf, messageOf, StepwellError } from "../../errors.js";
import type { Model } from "../../models/contract.js";
import { assemble } from "../contracts/index.js";
import type { Origin } from "../state/job.js";
import type { Making } from "./calls.js";
import { within } from "./calls.js";
import { commander } from "./commands.js";
import type { Draft, Left } from "./draft.js";
import { convertDraft, objectionToReplacing } from "./finishing.js";
import { locator } from "./locate.js";
import { noteOpening } from "./opening.js";
import { mannerOf, openingOf } from "./prompts.js";
import { inScratch } from "./scratch.js";
import { namedTools, readers, writer } from "./tools.js";

const MOST_REMINDERS = 2;
const NO_TOOLS = /\btool(s|_choice| use| call)|function.call|--jinja/i;
const OPENING = /<file path=["']([^"'\n]+)["']\s*>\n?/;
/** A closing message, such as "Done, I have saved the file", which must never become the file. */
const CLOSING =
  /^(?=[\s\S]{0,300}$)(?:\W*(?:ok|okay|done|finished)\W*$|[\s\S]*\b(?:I|I've|I have|has been|have been)\s+(?:now\s+)?(?:saved|wrote|written|created)\b)/i;

/** What every model call of a stage shares. */
export function baseOf({ workspace, sources: { stage, parts }, past }: Making): Omit<LoopOptions, "prompt"> {
  const { system, files } = assemble(parts);
  const { model, profile } = stage.contract.settings;
  const textsOf = (layer: number): string[] => parts.flatMap((part) => (part.layer === layer ? (part.text ?? []) : []));
  const input = [4, 3, 2].map(textsOf).find((texts) => texts.length > 0);
  const locate = locator({ dir: workspace.dir, trusted: false }, parts);
  return {
    name: stage.name,
    system,
    files,
    input,
    locate,
    model: model ?? past?.model,
    profile,
    mockOutput: `Mock output of ${stage.name}.\n`,
  };
}

/** Gives the id of the model that answered. */
export async function fillDraft(making: Making, draft: Draft, notes: string[]): Promise<string> {
  const { stage, parts } = making.sources;
  const { kind, commands } = stage.contract;
  const base = { ...baseOf(making), tools: namedTools(making, draft) };
  const noting =
    (tools: string[]): LoopOptions["onResult"] =>
    (call) => {
      if (tools.includes(call.name)) draft.noteRead(call.result as Origin);
      return noteOpening(making, draft, call);
    };
  const reading = base.tools.flatMap((tool) => (typeof tool === "string" ? [] : tool.name));
  const promptFor = (model: Pick<Model, "kind" | "callsTools">): string =>
    openingOf(stage, parts, mannerOf(stage, model), notes);
  if (kind === "plain") {
    const prompt = openingOf(stage, parts, "reply", notes);
    const { output, model, omissions = [] } = await runLoop({ ...base, prompt, onResult: noting(reading) });
    draft.omissions = omissions;
    for (const path of draft.replyPaths()) draft.add({ [path]: draft.takeVerdict(String(output)) });
    return model;
  }
  const own = [
    writer(making, draft),
    ...readers(making, draft),
    ...(commands.length > 0 ? [commander(making, draft)] : []),
  ];
  const { model, omissions = [] } = await withToolsIfAble(
    {
      ...base,
      prompt: promptFor({ kind: "api", callsTools: true }),
      tools: [...own, ...base.tools],
      withoutTools: (chosen) => ({ prompt: promptFor(chosen) }),
      inFolder: async (_task, work) => (await inScratch(making, draft, work)).files,
      onResult: noting(["read_file", ...reading]),
      objection: reminder(making, draft),
    },
    promptFor({ kind: "api", callsTools: false }),
  );
  draft.omissions = omissions;
  return model;
}

/** Only a server's refusal tells that the model behind it cannot call tools. `prompt` is then sent without any. */
export async function withToolsIfAble(options: LoopOptions, prompt: string): Promise<Answer> {
  try {
    return await runLoop(options);
  } catch (error) {
    if (codeOf(error) !== "model_request" || !NO_TOOLS.test(messageOf(error))) throw error;
    return within("without tools", () => runLoop({ ...options, prompt, tools: [] }));
  }
}

function reminder(making: Making, draft: Draft): LoopOptions["objection"] {
  let reminders = 0;
  return async (answer) => {
    const { faults, unseen } = await takeAnswer(making, draft, answer);
    await convertDraft(making, draft);
    const lacking = draft.lackingNames();
    const { fatal, minor } = draft.refusals();
    const problems = reminders === 0 ? [...fatal, ...minor] : fatal;
    if (lacking.length + unseen.length + problems.length === 0 || reminders++ === MOST_REMINDERS) return undefined;
    const refused = problems.map((problem) => `${problem} Give it again, mended, if you can.`);
    const missing = `These files are still missing. Give them as you were told to: ${lacking.join(", ")}`;
    return [...faults, ...unseen, ...refused, ...(lacking.length > 0 ? [missing] : [])].join("\n");
  };
}

/** Adds to the draft what a final answer holds. Gives what was wrong with its paths, and the files that were in their way. */
async function takeAnswer(
  making: Making,
  draft: Draft,
  { output, left = {}, model }: Answer,
): Promise<{ faults: string[]; unseen: string[] }> {
  const text = draft.takeVerdict(String(output));
  const files = draft.keptOf(left as Left);
  if (Object.keys(files).length > 0 || OPENING.test(text)) draft.hasWritten = true;
  draft.add(files);
  const [faults, unseen]: [string[], string[]] = [[], []];
  const given = blocksIn(text).flatMap(([path, content]): [string, string][] => {
    try {
      return [[draft.place(path), unfenced(path, content)]];
    } catch (error) {
      if (!(error instanceof StepwellError)) throw error;
      faults.push(error.message);
      return [];
    }
  });
  // These two cannot follow instructions, and their text says of itself what it is.
  const isStandIn = model === "offline" || model === "mock";
  const isClosing = CLOSING.test(text) || draft.isOnlyVerdict(text);
  if ((isStandIn || isTheFile(draft, text)) && !draft.hasWritten && !isClosing)
    for (const path of draft.replyPaths()) given.push([path, isStandIn ? standIn(path, text) : unfenced(path, text)]);
  for (const [path, content] of given) {
    const objection = await objectionToReplacing(making, draft, path);
    if (objection) unseen.push(objection);
    else draft.add({ [path]: content });
  }
  return { faults, unseen };
}

/** A reply cannot say which of several choices it is, and one that holds code is no folder of code. */
function isTheFile(draft: Draft, reply: string): boolean {
  const [only, other] = draft.wanted();
  return (
    only !== undefined && !other && only.oneOf === undefined && !(only.shape === "folder" && /^```\w/m.test(reply))
  );
}

/** Where a table is wanted, a table with the text in its only cell. */
function standIn(path: string, text: string): string {
  return formatOf(path) === "csv" || formatOf(path) === "xlsx"
    ? `text\n"${text.trim().slice(0, 30_000).replaceAll('"', '""')}"\n`
    : text;
}

/** A block that is never closed was cut off, and is left out. */
function blocksIn(text: string): [path: string, content: string][] {
  const pieces = text.split(OPENING);
  return pieces.flatMap((piece, index): [string, string][] => {
    const end = piece.lastIndexOf("</file>");
    return index > 0 && index % 2 === 0 && end >= 0 ? [[pieces[index - 1] as string, piece.slice(0, end)]] : [];
  });
}

/** Models wrap data and code in a fence, which is no part of the file. */
export function unfenced(path: string, text: string): string {
  const [, language = "", inner] = /^```(\w*)\n([\s\S]*\n)```$/.exec(text.trim()) ?? [];
  const isProse = /^(\.(md|markdown|txt))?$/i.test(posix.extname(path)) && !/^(md|markdown)$/.test(language);
  return inner === undefined || isProse || inner.includes("\n```") ? text : inner;
}

/** What has been said in a thread, and the forms in which a model is sent it. */

import type { AssistantMessage, Message, Model, ModelFile } from "../../models/contract.js";
import { toText } from "../../values/text.js";

/** What one call added to its thread: its message, its rounds of tool calls, and its reply. */
export type Exchange = readonly Message[];

export interface Conversation {
  /** Stands for all that came before the exchanges. */
  readonly summary?: string | undefined;
  readonly exchanges: readonly Exchange[];
}

/** A summary, and how many of the latest exchanges stay beside it word for word. */
export interface Summary {
  text: string;
  keep: number;
}

/** A part of a conversation as plain text, with the files that were sent in it. */
export interface Passage {
  text: string;
  files: readonly ModelFile[];
}

export function said(text: string): AssistantMessage {
  return { role: "assistant", parts: [{ type: "text", text }] };
}

export function summarised({ exchanges }: Conversation, { text, keep }: Summary): Conversation {
  return { summary: text, exchanges: exchanges.slice(Math.max(0, exchanges.length - keep)) };
}

/** The summary gets a reply, since some models refuse two messages of one role in a row. */
export function messagesOf({ summary, exchanges }: Conversation): Message[] {
  if (summary === undefined) return exchanges.flat();
  const text = `This is a summary of our conversation so far.\n\n<summary>\n${summary}\n</summary>`;
  return [{ role: "user", text }, said("I will go on from there."), ...exchanges.flat()];
}

/** A command and the manual model know no roles, so they get one text. The offline model reads only a call's own input. */
export function messagesFor(model: Model, conversation: Conversation): Message[] {
  const messages = messagesOf(conversation);
  if (model.callsTools || messages.length === 0) return messages;
  if (model.kind === "offline") return [];
  const { text, files } = passageOf(messages);
  const intro = "You are the assistant in this conversation. Reply to the message that follows it.";
  return [{ role: "user", text: `${intro}\n\n<conversation>\n${text}\n</conversation>`, files }];
}

export function passageOf(messages: readonly Message[]): Passage {
  return {
    text: messages.flatMap(linesOf).join("\n"),
    files: messages.flatMap((message) => (message.role === "user" && message.files) || []),
  };
}

function linesOf(message: Message): string[] {
  if (message.role === "user") {
    const attached = (message.files ?? []).map(({ name, mediaType }) => `\n(Attached: ${name ?? mediaType})`);
    return [`<user>\n${message.text}${attached.join("")}\n</user>`];
  }
  if (message.role === "tool")
    return message.results.map(({ name, output, isError }) => {
      const tag = isError ? "tool_error" : "tool_result";
      return `<${tag} name="${name}">\n${toText(output)}\n</${tag}>`;
    });
  return message.parts.flatMap((part) => {
    if (part.type === "tool-call") return `<tool_call name="${part.name}">\n${toText(part.input)}\n</tool_call>`;
    return part.type === "text" && part.text.trim() ? `<assistant>\n${part.text}\n</assistant>` : [];
  });
}

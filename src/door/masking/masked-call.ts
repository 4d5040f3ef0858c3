/** The way back under `privacy_mask`: puts the real values into what one call gives. */
import { StepwellError } from "../../errors.js";
import type { AssistantPart, Model, ModelReply, ModelRequest } from "../../models/contract.js";
import { PLACEHOLDER } from "../../pii/detect.js";
import { restoreText, restoringStream, type Sent, strayIn, typeOf } from "../../pii/placeholders.js";
import { mapTexts, textsOf } from "../../pii/texts.js";
import type { TextFilter } from "../guard.js";
import type { PlaceholderTable, Wanted } from "./table.js";

const LETTERS = String.raw`[\p{Lu}\p{Ll}\p{M}\d]{0,30}`;
const [LEAD, TAIL] = [new RegExp(String.raw`(?<!\\)${LETTERS}$`, "u"), new RegExp(`^${LETTERS}`, "u")];

/** Only the placeholders of this call count. Any other of the run would put a stranger's name into the reply. */
export class MaskedCall {
  constructor(
    private readonly model: Model,
    /** What to send. */
    readonly request: ModelRequest,
    private readonly table: PlaceholderTable,
    private readonly reasoning: Set<string>,
    private readonly sent: Sent,
  ) {}

  /** Stands before `next`, which gets real values. */
  stream(next: TextFilter): TextFilter {
    const own = restoringStream(this.sent.values, (text) => next.write(text));
    return {
      write: own.write,
      end() {
        own.end();
        next.end();
      },
    };
  }

  /** Reasoning keeps its placeholders, since it goes back to the model under a signature. */
  async restoreReply(reply: ModelReply): Promise<ModelReply> {
    await this.#accept([reply.text, reply.toolCalls.map(({ input }) => input)]);
    const partOf = (part: AssistantPart): AssistantPart => {
      if (part.type === "tool-call") return { ...part, input: this.#restored(part.input) };
      if (part.type === "text") return { ...part, text: this.#restored(part.text) };
      this.reasoning.add(part.text);
      return part;
    };
    return {
      ...reply,
      text: this.#restored(reply.text),
      toolCalls: reply.toolCalls.map((call) => ({
        ...call,
        input: this.#restored(call.input),
        ...(call.problem !== undefined && { problem: this.#restored(call.problem) }),
      })),
      message: { ...reply.message, parts: reply.message.parts.map(partOf) },
    };
  }

  /** For anything else that the model wrote. Throws `model_placeholder`, as `restoreReply` does. */
  async restore<T>(value: T): Promise<T> {
    await this.#accept(value);
    return this.#restored(value);
  }

  /** The types of the personal data that the placeholders in a value stand for. */
  typesIn(value: unknown): string[] {
    const placeholders = [...textsOf(value).keys()].flatMap((text) => text.match(PLACEHOLDER) ?? []);
    const personal = placeholders.filter((one) => this.sent.values.has(one) && this.table.standsForPersonalData(one));
    return [...new Set(personal.map(typeOf))];
  }

  #restored<T>(value: T): T {
    return mapTexts(value, (text) => restoreText(text, this.sent.values)) as T;
  }

  async #accept(value: unknown): Promise<void> {
    const texts = [...textsOf(value).keys()];
    for (const text of texts) {
      const stray = strayIn(text, this.sent);
      if (stray === undefined) continue;
      const message = `${this.model.id} wrote "${stray}", which is none of the placeholders that it was sent, so no value can be put in its place. Run the step again, or use a stronger model.`;
      throw new StepwellError("model_placeholder", message, { retryable: true });
    }
    const wanted = texts.flatMap((text) => this.#inflectedIn(text));
    if (wanted.length > 0) await this.table.extend(() => ({ wanted }));
  }

  /** `[PERSON_1]lle` makes a word that no later call would know for a name, unless the table learns it now. */
  #inflectedIn(text: string): Wanted[] {
    return Array.from(text.matchAll(PLACEHOLDER)).flatMap(({ 0: placeholder, index }) => {
      const value = this.sent.values.get(placeholder);
      if (value === undefined || !this.table.standsForPersonalData(placeholder)) return [];
      const end = index + placeholder.length;
      const lead = LEAD.exec(text.slice(Math.max(0, index - 32), index))?.[0] ?? "";
      const word = `${lead}${value}${TAIL.exec(text.slice(end, end + 30))?.[0]}`;
      const isKnown = (): boolean => this.table.known.find(word).some(({ start, end }) => end - start >= value.length);
      return word === value || isKnown() ? [] : [{ type: typeOf(placeholder), text: word }];
    });
  }
}

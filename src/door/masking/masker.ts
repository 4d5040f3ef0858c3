/**
 * The way out under `privacy_mask`: replaces the personal data in a request with the run's placeholders.
 *
 * Everything on this side of the door holds real values, so each call masks its whole conversation afresh. That is why
 * the policy changes no fingerprint, and why what has been found once must be found wherever it stands later.
 */
import type { Model, ModelRequest } from "../../models/contract.js";
import { merge, PLACEHOLDER, TYPES } from "../../pii/detect.js";
import type { Finder } from "../../pii/finder.js";
import { KnownTexts } from "../../pii/known.js";
import { type Lookalike, lookalikesIn, typeOf } from "../../pii/placeholders.js";
import { replaceSpans, type Span } from "../../pii/spans.js";
import { mapTexts, textsOf } from "../../pii/texts.js";
import { instructionsFor } from "./instructions.js";
import { MaskedCall } from "./masked-call.js";
import { type IsModelsOwn, mapRequest, withLooseSchemas, withoutForeignReasoning } from "./request-texts.js";
import type { Entry, PlaceholderTable, Wanted } from "./table.js";

type Texts = Map<string, Set<string>>;
type Piece = Span & Wanted;

interface Plan {
  wanted: Wanted[];
  avoid: Set<string>;
  /** By text, in order: what to replace in it. */
  pieces: Map<string, Piece[]>;
  /** By text: those that stay in it. */
  lookalikes: Map<string, Lookalike[]>;
}

/**
 * A value ends at anything that JSON or a Markdown table would have to escape, so it can be put back into either as it
 * is. An address of two lines is two placeholders.
 */
const PIECE = /\\[nrt]|([^"\\|\s\p{Cc}](?:[^"\\|\p{Cc}]*[^"\\|\s\p{Cc}])?)/gu;

export class Masker {
  /** The reasoning that models have written in this run. */
  readonly #reasoning = new Set<string>();

  constructor(
    private readonly table: PlaceholderTable,
    private readonly finder: Finder,
    /** Takes out the project's keys, which must not reach the table. */
    private readonly scrub: (text: string) => string,
  ) {}

  async mask(model: Model, given: ModelRequest, signal: AbortSignal): Promise<MaskedCall> {
    // A request with `settings` was put together by the workflow's code, which can put anything in a reasoning part.
    const isModelsOwn: IsModelsOwn = (text) => !given.settings || this.#reasoning.has(text);
    const request = mapRequest(withoutForeignReasoning(given, isModelsOwn), this.scrub, isModelsOwn);
    const loose = withLooseSchemas(request);
    // Only a model that is not behind an API gets these. For any other, the names of the input's fields are still cues.
    const aside = mapTexts([request.input, request.name], this.scrub) as [unknown, string | undefined];
    const shown = model.kind === "api" ? [] : aside;
    const sent = textsOf(loose, (one, change) => [mapRequest(one, change, isModelsOwn), mapTexts(shown, change)]);
    await this.finder.consult(sent.keys(), signal);
    const plan = await this.table.extend(() => this.#plan(sent, textsOf(aside)));

    const entries = new Set<Entry>();
    const placeholderOf = ({ text }: Piece): string => {
      const entry = this.table.entryFor(text) as Entry;
      entries.add(entry);
      return entry.placeholder;
    };
    const change = (text: string): string => replaceSpans(text, plan.pieces.get(text) ?? [], placeholderOf);
    const hasPlaceholders = [...sent.keys()].some((text) => plan.pieces.get(text)?.length);
    const masked = mapRequest(hasPlaceholders ? loose : request, change, isModelsOwn);
    const [input, name] = mapTexts(shown, change) as typeof aside;
    const personal = [...entries].filter(({ isLookalike }) => !isLookalike);
    const system = [masked.system, personal.length > 0 && instructionsFor(personal)].filter(Boolean).join("\n\n");
    return new MaskedCall(model, { ...masked, input, name, system: system || undefined }, this.table, this.#reasoning, {
      values: new Map([...entries].map(({ placeholder, text }) => [placeholder, text])),
      types: new Set(personal.map(({ placeholder }) => typeOf(placeholder))),
      lookalikes: [...plan.lookalikes.values()].flat(),
    });
  }

  /** The types of the personal data in a value, be it known to the run or new. */
  async typesIn(value: unknown, signal: AbortSignal): Promise<string[]> {
    const texts = textsOf(value);
    await Promise.all([this.finder.consult(texts.keys(), signal), this.table.refresh()]);
    const spans = [...texts].flatMap(([text, labels]) => this.#find(text, labels, this.table.known));
    return [...new Set(spans.map(({ type }) => type))];
  }

  #find(text: string, labels: Set<string>, ...known: KnownTexts[]): Piece[] {
    const spans = merge([...labels].flatMap((label) => this.finder.find(text, label, ...known)));
    return spans.flatMap(({ type, start, end }) =>
      Array.from(text.slice(start, end).matchAll(PIECE)).flatMap(({ 1: piece, index }) =>
        piece ? [{ type, text: piece, start: start + index, end: start + index + piece.length }] : [],
      ),
    );
  }

  /** What is found in any one of the texts is then looked for in all of them. */
  #plan(sent: Texts, cues: Texts): Plan {
    const found = [...sent, ...cues].flatMap(([text, labels]) => this.#find(text, labels));
    const here = new KnownTexts();
    for (const { type, text } of found) if (!this.table.entryFor(text)) here.add(type, text);
    const types = new Set([...TYPES, ...found.map(({ type }) => type)]);
    const plan: Plan = { wanted: [], avoid: new Set(), pieces: new Map(), lookalikes: new Map() };
    for (const [text, labels] of sent) {
      const lookalikes = lookalikesIn(text, types);
      const mistakable = lookalikes.filter((one) => this.#isMistakable(one));
      const exact = Array.from(text.matchAll(PLACEHOLDER), ({ 0: written, index: start }) => {
        return { written, start, type: typeOf(written), resembles: written };
      });
      for (const { resembles } of [...exact, ...lookalikes]) if (resembles) plan.avoid.add(resembles);
      const asPieces = [...exact, ...mistakable].map(
        ({ written, start, type }): Piece => ({
          type,
          text: written,
          start,
          end: start + written.length,
          isLookalike: true,
        }),
      );
      plan.pieces.set(text, outermost(text, [...this.#find(text, labels, this.table.known, here), ...asPieces]));
      plan.lookalikes.set(
        text,
        lookalikes.filter((one) => !this.#isMistakable(one)),
      );
    }
    plan.wanted = [...plan.pieces.values()].flat();
    return plan;
  }

  /** A `PERSON_1` in the text, where `[PERSON_1]` is someone already. */
  #isMistakable({ written, resembles }: Lookalike): boolean {
    return resembles !== undefined && /^[A-Z\d_]+$/.test(written) && this.table.standsForPersonalData(resembles);
  }
}

/** In order. Pieces that overlap become one, which is personal. */
function outermost(text: string, pieces: Piece[]): Piece[] {
  const kept: Piece[] = [];
  for (const piece of pieces.sort((one, other) => one.start - other.start)) {
    const last = kept.at(-1);
    if (!last || piece.start >= last.end) kept.push(piece);
    else {
      const [{ start }, end] = [last, Math.max(last.end, piece.end)];
      kept[kept.length - 1] = {
        type: (last.isLookalike ? piece : last).type,
        text: text.slice(start, end),
        start,
        end,
      };
    }
  }
  return kept;
}

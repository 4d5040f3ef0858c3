/** Finds the answer in what a model wrote: apart from its thinking, and as JSON among fences and prose. */

const OPENING = /^\s*<(think|thinking)>/;
const CLOSING = /<\/(?:think|thinking)>/;
const FENCED = /```[\w-]*[ \t]*\r?\n([\s\S]*?)```/g;
/** A value that begins like this and never closes was cut off. */
const JSON_START = /^(\{\s*"|\[\s*["{[])/;
/** Brackets that never close are each scanned to the end, so their number is bounded. */
const MOST_FALSE_STARTS = 50;

/**
 * Some chat templates put the opening tag in the prompt, so only the closing one is seen. An answer that merely speaks
 * of the tag, in a sentence, in code or in JSON, is left alone.
 */
export function splitThinking(text: string): { thinking: string; answer: string } {
  const opening = OPENING.exec(text);
  const closing = CLOSING.exec(text);
  if (!closing)
    return opening ? { thinking: text.slice(opening[0].length), answer: "" } : { thinking: "", answer: text };
  const thinking = text.slice(opening?.[0].length ?? 0, closing.index);
  const rest = text.slice(closing.index + closing[0].length);
  const inCode = thinking.split("`").length % 2 === 0;
  const inSentence = /[ "']$/.test(thinking) && /^([ "',.] *\S|[.,])/.test(rest);
  const inJson = parseJson(text) !== undefined || afterThinking(text) === text;
  const lone = !inCode && !inSentence && !inJson && !/<think(ing)?>/.test(thinking);
  return opening || lone ? { thinking, answer: rest.trimStart() } : { thinking: "", answer: text };
}

/** Passes on streamed text, less a block of thinking at its start. */
export function withoutThinking(onText: (text: string) => void): (text: string) => void {
  let state: "start" | "thinking" | "answer" = "start";
  let held = "";
  return (text) => {
    if (state === "answer") return onText(text);
    held += text;
    if (state === "start" && OPENING.test(held)) state = "thinking";
    if (state === "thinking") {
      const closing = CLOSING.exec(held);
      held = closing ? held.slice(closing.index + closing[0].length) : held.slice(-"</thinking>".length);
      if (!closing) return;
      state = "start";
    }
    if ("<thinking".startsWith(held.trimStart())) return;
    state = "answer";
    onText(held.trimStart());
  };
}

export function parseJson(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text) };
  } catch {
    return undefined;
  }
}

/** The JSON values that the text may mean, the likeliest first: all of it, or fenced blocks, or values among prose. */
export function jsonCandidates(text: string): unknown[] {
  const parsed = (texts: string[]): unknown[] => texts.flatMap((one) => parseJson(one) ?? []).map(({ value }) => value);
  const answer = parseJson(text) ? text : afterThinking(text);
  const whole = parsed([answer]);
  if (whole.length > 0) return whole;
  const fenced = parsed([...answer.matchAll(FENCED)].map(([, body = ""]) => body).reverse());
  return fenced.length > 0 ? fenced : parsed(bracketed(answer).sort((a, b) => b.length - a.length));
}

/** What follows the last closing tag, unless the tag is text inside a JSON value. */
function afterThinking(text: string): string {
  const tag = [...text.matchAll(new RegExp(CLOSING, "g"))].at(-1);
  if (!tag || bracketed(text).some((span) => CLOSING.test(span) && parseJson(span))) return text;
  return text.slice(tag.index + tag[0].length);
}

/** The outermost balanced spans, the last first. What is nested in a broken value is not the answer. */
function bracketed(text: string): string[] {
  const spans: string[] = [];
  const opening = /[{[]/g;
  let falseStarts = 0;
  for (let match = opening.exec(text); match && falseStarts < MOST_FALSE_STARTS; match = opening.exec(text)) {
    const end = endOfSpan(text, match.index);
    if (end !== undefined) {
      spans.unshift(text.slice(match.index, end));
      opening.lastIndex = end;
    } else if (JSON_START.test(text.slice(match.index, match.index + 200))) break;
    else falseStarts++;
  }
  return spans;
}

function endOfSpan(text: string, start: number): number | undefined {
  let depth = 0;
  let quoted = false;
  for (let index = start; index < text.length; index++) {
    const char = text[index];
    if (quoted && char === "\\") index++;
    else if (char === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return index + 1;
  }
  return undefined;
}

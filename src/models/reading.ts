/** Finds the answer in what a model wrote: apart from its thinking, and as JSON among fences and prose. */

const OPENING = /^\s*<(think|thinking)>/;
const CLOSING = /<\/(?:think|thinking)>/;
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
  const lone = !inCode && !inSentence && !/<think(ing)?>/.test(thinking) && !parseJson(text);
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
      held = closing ? held.slice(closing.index + closing[0].length).trimStart() : held.slice(-"</thinking>".length);
      if (!closing) return;
      state = "start";
    }
    if ("<thinking".startsWith(held.trimStart())) return;
    state = "answer";
    onText(held);
  };
}

export function parseJson(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text) };
  } catch {
    return undefined;
  }
}

/** Every JSON value that the text may mean, the likeliest first: all of it, fenced blocks, then values among prose. */
export function jsonCandidates(text: string): unknown[] {
  const whole = parseJson(text);
  if (whole) return [whole.value];
  const afterThinking = text.split(CLOSING).at(-1) ?? text;
  const fenced = [...afterThinking.matchAll(/```[\w-]*[ \t]*\r?\n([\s\S]*?)```/g)].map(([, body = ""]) => body);
  const loose = bracketed(afterThinking.trim() ? afterThinking : text).sort((a, b) => b.length - a.length);
  const texts = new Set([afterThinking, ...fenced.reverse(), ...loose].map((candidate) => candidate.trim()));
  return [...texts].flatMap((candidate) => parseJson(candidate) ?? []).map(({ value }) => value);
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
    } else if (/^[{[]\s*["{[]/.test(text.slice(match.index, match.index + 200))) break;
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

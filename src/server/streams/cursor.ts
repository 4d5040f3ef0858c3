/**
 * An event's id: how much of a run, and of each run below it, has been sent. It depends on nothing but the
 * journals, so any server can carry on from it.
 *
 * `7` is a run's first seven events. `7(e1*40,3)` adds its children, in the order in which the run named them:
 * forty that were sent up to their first end, and one of which three events were sent.
 */
import { StepwellError } from "../../errors.js";

export interface Cursor {
  /** With `byEnds`, it counts only the events that end a run. Finished children then look alike, and ids stay short. */
  count: number;
  byEnds: boolean;
  children: { cursor: Cursor; times: number }[];
}

const DEEPEST = 200;

/** The cursors of a run's children, with equal neighbours held as one. A change costs no more than writing them out. */
export class Below {
  readonly #spans: { cursor: string; times: number }[] = [];

  /** An index past the last adds a child. */
  set(index: number, cursor: string): void {
    const spans = this.#spans;
    let [at, before] = [0, index];
    for (let span = spans[0]; span && before >= span.times; span = spans[++at]) before -= span.times;
    const old = spans[at] ?? { cursor, times: 1 };
    const parts = [
      spans[at - 1],
      { cursor: old.cursor, times: before },
      { cursor, times: 1 },
      { cursor: old.cursor, times: old.times - before - 1 },
      spans[at + 1],
    ];
    const joined: typeof spans = [];
    for (const part of parts) {
      const last = joined.at(-1);
      if (last && last.cursor === part?.cursor) last.times += part.times;
      else if (part?.times) joined.push(part);
    }
    spans.splice(Math.max(at - 1, 0), at === 0 ? 2 : 3, ...joined);
  }

  toString(): string {
    const parts = this.#spans.map(({ cursor, times }) => (times > 1 ? `${cursor}*${times}` : cursor));
    return parts.length > 0 ? `(${parts.join(",")})` : "";
  }
}

export function readCursor(text: string): Cursor {
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const read = (depth: number): Cursor => {
    const own = take(/(e?)(\d{1,9})/y);
    if (!own || depth > DEEPEST) throw badCursor();
    const cursor: Cursor = { count: Number(own[2]), byEnds: own[1] === "e", children: [] };
    if (!take(/\(/y)) return cursor;
    do cursor.children.push({ cursor: read(depth + 1), times: Number(take(/\*(\d{1,9})/y)?.[1] ?? 1) });
    while (take(/,/y));
    if (!take(/\)/y)) throw badCursor();
    return cursor;
  };
  const cursor = read(0);
  if (at < text.length) throw badCursor();
  return cursor;
}

export function badCursor(): StepwellError {
  return new StepwellError(
    "bad_input",
    "Last-Event-ID is not the id of an event of this run. Send an id as it was received, or none to start from the top.",
  );
}

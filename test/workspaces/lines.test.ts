import fc from "fast-check";
import { expect, test } from "vitest";
import { entryAsLeft, withEntry, withoutEntry } from "../../src/workspaces/state/entries.js";
import { linesOf, textOfLines, undoRewrite } from "../../src/workspaces/state/lines.js";

const options = { seed: Number(process.env.STEPWELL_TEST_SEED ?? 7), numRuns: 500 };
const numbered = (word, count) => Array.from({ length: count }, (_, at) => `${word} ${at}`);
const edits = fc.array(fc.tuple(fc.nat(12), fc.nat(2), fc.nat(2)), { maxLength: 4 });

function edited(lines, list, word) {
  const result = [...lines];
  for (const [index, [at, removed, added]] of list.entries())
    result.splice(at % (result.length + 1), removed, ...numbered(`${word}${index}`, added));
  return result;
}

test("undoing a rewrite keeps every line of a person's, and brings back every line that the stage took", () => {
  const property = fc.property(edits, edits, (byStage, byPerson) => {
    const before = numbered("old", 8);
    const made = edited(before, byStage, "stage");
    const now = edited(made, byPerson, "mine");
    const [old, base] = [textOfLines(before), textOfLines(made)];
    const left = linesOf(undoRewrite(old, base, textOfLines(now)));
    const taken = before.filter((line) => !made.includes(line));
    expect(left).toEqual(expect.arrayContaining([...taken, ...now.filter((line) => !line.startsWith("stage"))]));
    expect(new Set(left).size).toBe(left.length);
    expect(linesOf(undoRewrite(old, base, textOfLines(left)))).toEqual(left);
  });
  fc.assert(property, options);
});

test("taking an entry out removes no line but its own, whatever a person has done to the file", () => {
  const property = fc.property(edits, (byPerson) => {
    const addition = { before: textOfLines(numbered("old", 5)), entry: textOfLines(numbered("stage", 4)) };
    const now = edited(linesOf(withEntry(addition.before, addition.entry)), byPerson, "mine");
    const others = (lines) => lines.filter((line) => !line.startsWith("stage"));
    const asLeft = entryAsLeft(textOfLines(now), addition);
    expect(others(linesOf(withoutEntry(textOfLines(now), addition, asLeft)))).toEqual(others(now));
    expect(asLeft ?? "").not.toContain("old");
  });
  fc.assert(property, options);
});

test("an entry that is gone already takes no line from a person's entry of the same form", () => {
  const entry = (title) => `\n## ${title}\n- Status: done and checked\n`;
  const addition = { before: entry("May"), entry: entry("June") };
  const text = entry("May") + entry("Mine");
  expect(withoutEntry(text, addition)).toBe(text);
  expect(withoutEntry(text, addition, entryAsLeft(text, addition))).toBe(text);
  expect(withoutEntry(entry("Mine"), { before: "", entry: entry("June") })).toBe(entry("Mine"));
});

test("of an entry that a person has edited, their line stays", () => {
  const addition = { before: "Old\n", entry: "First line\nSecond line\nThird line\n" };
  const text = "Old\nFirst line\nMy line\nThird line\nLater\n";
  expect(withoutEntry(text, addition, entryAsLeft(text, addition))).toBe("Old\nMy line\nLater\n");
});

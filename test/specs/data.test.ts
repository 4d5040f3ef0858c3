import { expect, test } from "vitest";
import { parseData } from "../../src/system/data.js";

test("JSON may have comments and trailing commas, and each value knows its line", () => {
  const data = parseData('{\n // why\n "a": [\n 1, /* one */\n {"__proto__": "http://x"},\n ],\n}', "x.json");
  expect(data.faults).toEqual([]);
  expect(JSON.stringify(data.value)).toBe('{"a":[1,{"__proto__":"http://x"}]}');
  expect([["a"], ["a", 0], ["a", 1, "absent"]].map(data.lineOf)).toEqual([3, 4, 5]);
});

test("YAML keeps words as words, and follows anchors and merges", () => {
  const text = "%YAML 1.1\n---\nbase: &b {no: no, day: 2024-01-27, n: 1}\nmore:\n  <<: *b\n  n: 2\n1.10: x\n---\n";
  const { value, faults } = parseData(text, "X.YML");
  expect(faults).toEqual([]);
  const base = { no: "no", day: "2024-01-27", n: 1 };
  expect(value).toEqual({ base, more: { ...base, n: 2 }, "1.10": "x" });
});

test("a no-break space inside YAML's text is kept", () => {
  expect(parseData("a: |\n  Note:\u00a0x\nb: 5\u00a0kg", "x.yaml").value).toEqual({
    a: "Note:\u00a0x\n",
    b: "5\u00a0kg",
  });
});

const bomb = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join("\n");

test.each([
  ["x.json", '{"a": 1,\n"a": 2}', 2, '"a" is given twice, first on line 1'],
  ["x.yaml", "a: 1\nb: 2\na: 3", 3, '"a" is given twice, first on line 1'],
  ["x.json", '{"a": 1\n"b": 2}', 2, "a comma is missing"],
  ["x.json", "{\n“a”: 1}", 2, "straight double quotes"],
  ["x.json", '{"a": 1}\n{"a": 2}', 2, "more text after the end"],
  ["x.json", '{"id": 12345678901234567890}', 1, "cannot be held exactly"],
  ["x.json", " \n", 1, "empty"],
  ["x.json", "[".repeat(100_000), 1, "nested"],
  ["x.yaml", "a: 1\nzip: 02134", 2, "would be read as the number 2134"],
  ["x.yaml", "a: 1\ntext: {{input.x}}", 2, "must be in quotes"],
  ["x.yaml", "a: 1\n---\nb: 2", 2, "a second YAML document"],
  ["x.yaml", "a:\n\u00a0\u00a0b: 1", 2, "no-break space"],
  ["x.yaml", "a: 1\nb:\u00a02", 2, "no-break space"],
  ["x.yaml", "```yaml\na: 1\n```", 1, "Markdown code block"],
  ["x.yaml", "a: !env X", 1, "not YAML"],
  ["x.yaml", "a: &a [*a]", 1, "nested"],
  ["x.yaml", `a0: &a0 1\n${bomb}`, expect.any(Number), "aliases"],
])("%s case %# is a fault on its line", (name, text, line, message) => {
  expect(parseData(text, name).faults).toEqual([{ line, message: expect.stringContaining(message) }]);
});

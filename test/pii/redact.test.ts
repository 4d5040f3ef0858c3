import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor, redact } from "../../src/tools/pii/redact.js";

test.each([
  ["Write to o'neil+news@mail.example.co.uk.", "Write to [EMAIL_1]."],
  ["Pay with 4111 1111 1111 1111 12/29", "Pay with [CREDIT_CARD_1] 12/29"],
  ["amex 3782-822463-10005", "amex [CREDIT_CARD_1]"],
  ["Send it to BE68 5390 0754 7034 now", "Send it to [IBAN_1] now"],
  ["SSN: 123456789, or 078-05-1120", "SSN: [SSN_1], or [SSN_2]"],
  [
    "NI AB 12 34 56 C, DNI 12345678Z, CPF 529.982.247-25",
    "NI [NATIONAL_ID_1], DNI [NATIONAL_ID_2], CPF [NATIONAL_ID_3]",
  ],
  ["from 203.0.113.9:443 and 2001:db8::ff00:42", "from [IP_ADDRESS_1]:443 and [IP_ADDRESS_2]"],
  ["She was born on 3 March 1984 and left on 2020-01-05.", "She was born on [DATE_OF_BIRTH_1] and left on 2020-01-05."],
  ["+44 20 7946 0958, (415) 555-0132 or 555-1234", "[PHONE_1], [PHONE_2] or [PHONE_3]"],
  ["Ring 415\u2011555\u20110132 or ０２０ ７９４６ ０９５８", "Ring [PHONE_1] or [PHONE_2]"],
  ["at 42 Elm Grove Road, Apt. 3, Springfield, IL 62704 today", "at [ADDRESS_1] today"],
  ["in der Gartenstraße 12, 10115 Berlin", "in der [ADDRESS_1]"],
  ["SMITH, JOHN met Will Turner.", "[PERSON_1] met [PERSON_2]."],
  ["Dr. Okonkwo saw Maria van der Berg.", "Dr. [PERSON_1] saw [PERSON_2]."],
  [String.raw`{"note":"Seen.\nJohn Smith"}`, String.raw`{"note":"Seen.\n[PERSON_1]"}`],
])("%s is redacted", (text, expected) => {
  expect(redact(text).value).toBe(expected);
});

test.each([
  "Mark the date: 2024-01-27T10:30:00Z, or 27/01/2024 at 10:30.",
  "Revenue rose from 1,250,000 to 12 500 000 in 2019-2023, or by 3.14159265 percent.",
  "Order 4111111111111112 of GB00NWBK60161331926819 came at 1700000000000.",
  "Run 550e8400-e29b-41d4-a716-446655440000 on 127.0.0.1 with version 1.2.3.4 and std::vector.",
  "## Quality Checklist\nSummarize the Markdown report for Acme Corp in New York. Don't use icon@2x.png.",
  "The scores were 10 20 30 40 50, says ticket 2024-001-17.",
])("%s is left alone", (text) => {
  expect(redact(text)).toEqual({ value: text, entities: [] });
});

test("the same thing gets the same placeholder, and one that the text already holds is not used again", () => {
  const redactor = new Redactor();
  const text = "[EMAIL_1] a@example.com b@example.com A@Example.com";
  const { value, entities } = redactor.redact(text);
  expect(value).toBe("[EMAIL_1] [EMAIL_2] [EMAIL_3] [EMAIL_2]");
  expect(entities[0]).toEqual({ type: "EMAIL", start: 10, end: 23 });
  expect(redactor.restore({ to: "[EMAIL_3] [EMAIL_1]" })).toEqual({ to: "b@example.com [EMAIL_1]" });
});

test("any value is redacted, with its keys and numbers, and a field's name as a cue", () => {
  const given = {
    "a@example.com": [{ lastName: "Table", dob: "1984-03-02", seen: "1984-03-02", phone: 4673395, age: 40 }],
  };
  const { value, entities } = redact(given);
  expect(value).toEqual({
    "[EMAIL_1]": [
      { lastName: "[PERSON_1]", dob: "[DATE_OF_BIRTH_1]", seen: "1984-03-02", phone: "[PHONE_1]", age: 40 },
    ],
  });
  expect(entities.at(-1)).toEqual({ type: "PHONE", start: 0, end: 7, path: "/[EMAIL_1]/0/phone" });
  expect(redact(new Map([["to", new Set(["a@example.com"])]])).value).toEqual(
    new Map([["to", new Set(["[EMAIL_1]"])]]),
  );
});

test("users add patterns, and name what is not personal", () => {
  const options = { patterns: { badge: /\d+/ }, ignore: ["help@example.com"] };
  expect(redact("77 help@example.com x.help@example.com", options).value).toBe("[BADGE_1] help@example.com [EMAIL_1]");
  expect(() => redact("x", { patterns: { bad: "(" } })).toThrow(/The pattern bad is not a regular expression/);
});

test("a user's pattern that backtracks without end is stopped and named", () => {
  expect(() => redact(`${"a".repeat(60)}!`, { patterns: { SLOW: "(a+)+$" } })).toThrow(/SLOW takes too long/);
});

test("what has been redacted holds no finding", () => {
  const parts = [
    "John",
    "Smith",
    "Zyx",
    "call",
    "555",
    "0132",
    "415-555-0132",
    "a@b.co",
    "12",
    "Elm St",
    "born",
    "1/2/1990",
    "Dr.",
    "and",
  ];
  const texts = fc.array(fc.tuple(fc.constantFrom(...parts), fc.constantFrom(" ", ", ", "\n", "-", "")), {
    maxLength: 14,
  });
  const isClean = (words) => redact(redact(words.flat().join("")).value).entities.length === 0;
  fc.assert(fc.property(texts, isClean), { seed: 7, numRuns: 500 });
});

test.each(["a", "1 ", "a.@", "Aa ", "1-", "f:"])("a long run of %j is scanned to its end", (unit) => {
  expect(redact(`${unit.repeat(30_000)}\n\nend@example.com`).value).toMatch(/\n\[EMAIL_1\]$/);
});

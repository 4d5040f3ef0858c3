import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor, redact } from "../../src/pii/redact.js";

test.each([
  ["Write to o'neil+news@mail.example.co.uk.", "Write to [EMAIL_1]."],
  ["Pay with 4111 1111 1111 1111 12/29", "Pay with [CREDIT_CARD_1] [CARD_EXPIRY_1]"],
  ["4111111111111111, 04/2027, 123", "[CREDIT_CARD_1], [CARD_EXPIRY_1], [CARD_CODE_1]"],
  ["My visa expires 09/26 and the code is 456.", "My visa expires [CARD_EXPIRY_1] and the code is [CARD_CODE_1]."],
  ["CVC: 0042", "CVC: [CARD_CODE_1]"],
  ["Bank account: 9876543210", "Bank account: [BANK_ACCOUNT_1]"],
  ["acct no. 1234 5678, sort code 12-34-56", "acct no. [BANK_ACCOUNT_1], sort code [BANK_ACCOUNT_2]"],
  ["my wife priya patel is on the account", "my wife [PERSON_1] is on the account"],
  ["i talked to rajesh and john hasnt called", "i talked to [PERSON_1] and [PERSON_2] hasnt called"],
  ["hi im mohammed al rashid", "hi im [PERSON_1]"],
  [
    "Aloisia, can you call? Virpi agreed.\n\nCheers,\nJouko",
    "[PERSON_1], can you call? [PERSON_2] agreed.\n\nCheers,\n[PERSON_3]",
  ],
  ["我的电话是62345678，或打13912345678找我", "我的电话是[PHONE_1]，或打[PHONE_2]找我"],
  ["Dear Mr **Baker**,", "Dear Mr **[PERSON_1]**,"],
  ["**Name:** John **Baker**", "**Name:** [PERSON_1] **[PERSON_2]**"],
  ["Copy: Sarah *Whitfield*, ~~Mr~~ Cook", "Copy: [PERSON_1] *[PERSON_2]*, ~~Mr~~ [PERSON_3]"],
  ["Card 4111 1111 **1111 1111**", "Card [CREDIT_CARD_1] **[CREDIT_CARD_2]**"],
  ["Ring **+44 20** 7946 0958", "Ring **[PHONE_1]** [PHONE_2]"],
  ["**Password:** a*b*c9x", "**Password:** [PASSWORD_1]"],
  ["Write to john\\_baker@example.com", "Write to [EMAIL_1]"],
  ['<input path="input/Maria Berg.docx">', '<input path="input/[PERSON_1].docx">'],
  ["See cvs\\John Smith\\cv.pdf", "See cvs\\[PERSON_1]\\cv.pdf"],
  ["input/Henrik_Lindqvist_CV.docx", "input/[PERSON_1].docx"],
  ["input/PriyaPatel.docx and input/sarah-whitfield.md", "input/[PERSON_1].docx and input/[PERSON_2].md"],
  ["Telefonnummer 4710338", "Telefonnummer [PHONE_1]"],
  ["My password is swordfish. PIN 4821", "My password is [PASSWORD_1]. PIN [PASSWORD_2]"],
  ['DB_PASSWORD=$ecr3t! and "password": "open sesame"', 'DB_PASSWORD=[PASSWORD_1] and "password": "[PASSWORD_2]"'],
  ["redis://app:hunter2@localhost/0", "redis://app:[PASSWORD_1]@localhost/0"],
  [`Use sk-${"a1B".repeat(9)} or api_key=${"f3".repeat(12)}`, "Use [API_KEY_1] or api_key=[API_KEY_2]"],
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
  ["Give it to Victoria, using Jordan's key.", "Give it to [PERSON_1], using [PERSON_2]'s key."],
  ["At Microsoft John Smith uses Maria Berg as a guide.", "At Microsoft [PERSON_1] uses [PERSON_2] as a guide."],
  ["My city, my rules\nJohn Smith, author", "My city, my rules\n[PERSON_1], author"],
  ["id,phone\n1,4155550132.0", "id,phone\n1,[PHONE_1]"],
  ["state: Maria Berg is waiting", "state: [PERSON_1] is waiting"],
  ["Call 4155550000 days or nights", "Call [PHONE_1] days or nights"],
])("%s is redacted", (text, expected) => {
  expect(redact(text).value).toBe(expected);
});

test.each([
  "stages/02_review/output/grace-period.md, shared/StyleGuide.docx and input/Q3_Sales_Report.xlsx",
  "**Total:** 4111*1111*1111*1111",
  "Mark the date: 2024-01-27T10:30:00Z, or 27/01/2024 at 10:30.",
  "Revenue rose from 1,250,000 to 12 500 000 in 2019-2023, or by 3.14159265 percent.",
  "Order 4111111111111112 of GB00NWBK60161331926819 came at 1700000000000.",
  "Run 550e8400-e29b-41d4-a716-446655440000 on 127.0.0.1 with version 1.2.3.4 and std::vector.",
  "## Quality Checklist\nSummarize the Markdown report for Acme Corp in New York. Don't use icon@2x.png.",
  "The scores were 10 20 30 40 50, says ticket 2024-001-17.",
  "Shipments to Georgia, Jordan and Chad go via Sydney, Buenos Aires, El Salvador and Rio de Janeiro.",
  "She moved to Adelaide, near Santa Barbara, St. Louis, Port Elizabeth and Mount Vernon.",
  "Written in Ruby and Julia. Deploy with Jenkins, Apache Kafka and Mozilla Firefox. Aurora 2.0 replaces Luna Max.",
  "Translate it into Bahasa Indonesia and Haitian Creole.",
  "The call center handled 2500001 calls, 12 345 678 kg and 250-1000 boxes. The cell count was 4512345.",
  "Population: 8.336.817. Order 123-456-7890, part number 555-1234, 120-240-360 mm.",
  "my password is wrong, the password is not working, and my boss hasnt replied. Password: required",
  "password = getPassword(); token: process.env.TOKEN; api_key: <your key>; secret: docs/2024-plan-v2.md",
  "Account 4010 has a balance of 1234567. The sale expires 11/30, with error code 404.",
  "订单号13912345678，合计15000000000元",
  "Use 10.1.0.0/16 with the netmask 255.255.255.0.",
  "sku,city,qty,added\nA1,Charlotte,4673395,1984-03-02",
])("%s is left alone", (text) => {
  expect(redact(text)).toEqual({ value: text, entities: [] });
});

const TABLE = [
  ["Last name", "Mobile", "Date of birth", "Joined", "Total"],
  ["Table", "4155550132", "1984-03-02", "2020-01-05", "1234567"],
  ["Chair", "2125550199", "03/04/1975", "2021-02-03", "7654321"],
];
const REDACTED_TABLE = [
  TABLE[0],
  ["[PERSON_1]", "[PHONE_1]", "[DATE_OF_BIRTH_1]", "2020-01-05", "1234567"],
  ["[PERSON_2]", "[PHONE_2]", "[DATE_OF_BIRTH_2]", "2021-02-03", "7654321"],
];
const lines =
  (write, ending = "\n") =>
  (rows) =>
    rows.map(write).join(ending);

test.each([
  ["CSV", lines((row) => row.join())],
  ["CSV with lone carriage returns", lines((row) => row.join(), "\r")],
  ["CSV under a title", (rows) => `Customer export, March\n${lines((row) => row.join())(rows)}`],
  ["quoted CSV with semicolons", lines((row) => `"${row.join('";"')}";"a;\n""b"""`, "\r\n")],
  ["text with tabs", lines((row) => row.join("\t"))],
  ["text with spaces", lines((row) => row.join("   "))],
  ["Markdown", lines((row, index) => `| ${row.join(" | ")} |${index === 0 ? "\n|--|--|--|--|--|" : ""}`)],
  ["a list of rows", (rows) => rows],
  ["columns and rows", ([columns, ...rows]) => ({ columns, rows })],
])("a column's name is a cue in %s", (_, write) => {
  expect(redact(write(TABLE)).value).toEqual(write(REDACTED_TABLE));
});

test("a field's name is a cue for the fields within, in a value and in its JSON alike", () => {
  const record = (phone, other, born, last) => ({
    phones: [{ note: "the one at the cottage by the lake, for weekends", home: phone, price: 1299001 }],
    order: 4673395,
    contact: { type: "mobile", value: other },
    birth: { source: "as it is written in the register of the parish", day: born, verified_at: "2020-01-05" },
    name: { last },
    city: "Charlotte",
  });
  const given = record("4155550132", "2125550199", "19840302", "Table");
  const redacted = record("[PHONE_1]", "[PHONE_2]", "[DATE_OF_BIRTH_1]", "[PERSON_1]");
  expect(redact(given).value).toEqual(redacted);
  for (const indent of [0, 2])
    expect(redact(JSON.stringify(given, null, indent)).value).toBe(JSON.stringify(redacted, null, indent));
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

test("a short number is found in a field that says what it is", () => {
  expect(redact({ cvv: 123, pin: 4821, accountNumber: 987654, tokens: 1234 }).value).toEqual({
    cvv: "[CARD_CODE_1]",
    pin: "[PASSWORD_1]",
    accountNumber: "[BANK_ACCOUNT_1]",
    tokens: 1234,
  });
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

test.each([
  "pw ",
  "token",
  "sk-",
  "1/21 ",
  "a",
  "1 ",
  "a.@",
  "Aa ",
  "1-",
  "f:",
  "tel,",
  'tel\n"',
  '{"tel":',
  'a",tel,"b\n',
])("a long run of %j is scanned to its end", (unit) => {
  expect(redact(`${unit.repeat(60_000 / unit.length)}\n\nend@example.com`).value).toMatch(/\n\[EMAIL_1\]$/);
});

import { describe, expect, test } from "vitest";
import { decodeText, decodeUnicode, decodeUtf8 } from "../../src/system/text.js";

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");
const name = "notes.txt";

describe.each([
  ["windows-1252", "80209372e973756de994", "€ “résumé”"],
  ["windows-1250", "a3f3649f", "Łódź"],
  ["windows-1251", "cff0e8e2e5f2", "Привет"],
  ["Shift-JIS", "93fa967b8cea", "日本語"],
])("a file in %s", (encoding, digits, text) => {
  const bytes = Buffer.concat([Buffer.from("one\r\ntwo\r\n"), hex(digits)]);

  test("is read once its encoding is named", () => {
    expect(decodeText(bytes, { name, encoding })).toBe(`one\ntwo\n${text}`);
  });

  test("is otherwise refused with its name, its line and what mends it", () => {
    expect(() => decodeText(bytes, { name })).toThrow(
      /^notes\.txt is not valid UTF-8 at line 3\..*Save as.*--encoding/,
    );
  });
});

test("one bad byte refuses a UTF-8 file, at the line of that byte", () => {
  const bytes = Buffer.concat([Buffer.from("Résumé \ufffd\n\n"), hex("e9"), Buffer.from("\nend\n")]);
  expect(() => decodeText(bytes, { name })).toThrow("at line 3");
  expect(() => decodeText(Buffer.from("a\nRésumé").subarray(0, -1), { name })).toThrow("at line 2");
});

test("a named encoding leaves UTF-8 and files with a byte-order mark alone", () => {
  const marked = Buffer.from("\ufeffRésumé", "utf16le");
  for (const bytes of [Buffer.from("Résumé"), Buffer.from("\ufeffRésumé"), marked, Buffer.from(marked).swap16()])
    expect(decodeText(bytes, { name, encoding: "windows-1251" })).toBe("Résumé");
});

test("UTF-16 without a mark is read only when it is named", () => {
  const bytes = Buffer.from("Tides", "utf16le");
  expect(() => decodeText(bytes, { name })).toThrow("notes.txt is not text in UTF-8");
  expect(decodeText(bytes, { name, encoding: "utf-16le" })).toBe("Tides");
});

test("a file that does not fit the named encoding is refused, and so is an unknown name", () => {
  expect(() => decodeText(hex("0a93fa81"), { name, encoding: "sjis" })).toThrow("not valid shift_jis at line 2");
  expect(() => decodeText(hex("41"), { name, encoding: "ansi" })).toThrow('"ansi" is not a known encoding');
});

test("a file whose encoding cannot be named is not told to name it, and a key is UTF-8 alone", () => {
  expect(() => decodeUnicode(hex("e9"), name)).toThrow(/Excel\)\.$/);
  expect(() => decodeUtf8(Buffer.from("\ufeffkey", "utf16le"), name)).toThrow("Save it as UTF-8");
});

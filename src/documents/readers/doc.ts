/**
 * Word 97-2003 files. anydoc takes their deleted and hidden text as current, and drops pictures, comments, text boxes
 * and page headers without a word. Positions in such a file cannot shift, so characters are overwritten with signs
 * before anydoc reads it, and the signs are replaced afterwards. Offsets are those of Microsoft's [MS-DOC].
 */
import { damaged, locked, Unreadable } from "../limits.js";
import { readByAnydoc } from "./anydoc.js";
import { type Block, comment, paragraph, type Span, type Style } from "./blocks.js";
import type { CompoundFile } from "./compound-file.js";
import { pageMargins } from "./margins.js";
import type { Reading } from "./reading.js";

/** Where a stretch of the text is stored. */
interface Piece {
  at: number;
  length: number;
  width: 1 | 2;
}

/** A run that is not plain, current text, by its place in the stream. */
interface Run {
  from: number;
  to: number;
  kind: "deleted" | "hidden" | NonNullable<Style["script"]>;
}

/** The parts of the text, in their order, by where the file's header gives their lengths. */
const STORIES = {
  body: 0x4c,
  footnotes: 0x50,
  margins: 0x54,
  comments: 0x5c,
  endnotes: 0x60,
  boxes: 0x64,
  marginBoxes: 0x68,
};
/** Two characters that fit in one byte and that anydoc passes on. One goes away, and one takes the next replacement. */
const [NOTHING, SIGN] = ["\xa4", "\xaf"];
const [PICTURE, COMMENT, DRAWING, FIELD, FIELD_RESULT, FIELD_END] = ["\x01", "\x05", "\x08", "\x13", "\x14", "\x15"];

export async function readDoc(file: CompoundFile, reading: Reading): Promise<Block[]> {
  const main = file.stream("WordDocument") ?? Buffer.alloc(0);
  if (main.readUInt16LE(10) & 0x100) throw locked();
  const table = file.stream(main.readUInt16LE(10) & 0x200 ? "1Table" : "0Table");
  if (!table) throw new Unreadable("it is from Word 95 or earlier. Save it as .docx.");
  const part = (at: number): Buffer => table.subarray(main.readUInt32LE(at)).subarray(0, main.readUInt32LE(at + 4));
  const characters = charactersOf(main, piecesOf(part(0x1a2)), runsOf(main, part(0xfa)));
  const texts = { margins: "", comments: "", boxes: "", marginBoxes: "" };
  /** For each sign in the body, what takes its place. */
  const replacements: (() => Span)[] = [];
  const fields: { code: string; hasResult: boolean }[] = [];
  let [commentCount, drawings, wasHidden] = [0, 0, false];
  for (const [story, lengthAt] of Object.entries(STORIES))
    for (let left = main.readUInt32LE(lengthAt); left > 0; left--) {
      const { value } = characters.next();
      if (!value) throw damaged("its text is cut short");
      const { character, kind, overwrite } = value;
      const replace = (span: () => Span): void => {
        overwrite(SIGN);
        replacements.push(span);
      };
      const field = fields.at(-1);
      if (character === FIELD) fields.push({ code: "", hasResult: false });
      else if (character === FIELD_END) fields.pop();
      else if (character === FIELD_RESULT && field) field.hasResult = true;
      else if (field && fields.some(({ hasResult }) => !hasResult)) field.code += character;
      else if (story in texts) {
        const isPageNumber = /^\s*(NUM)?PAGES?\b/.test(field?.code ?? "");
        if (kind !== "deleted" && kind !== "hidden" && !isPageNumber) texts[story as keyof typeof texts] += character;
      } else if (character === COMMENT) {
        const index = commentCount++;
        replace(() => comment(undefined, texts.comments.split(COMMENT)[index + 1] ?? ""));
      } else if (kind === "deleted" || kind === "hidden") {
        if (kind === "hidden" && !wasHidden && story === "body" && character > " ")
          replace(() => reading.omit("hidden text"));
        else if (character >= " ") overwrite(NOTHING);
        wasHidden = kind === "hidden";
      } else if (story !== "body") {
        if (character === NOTHING) throw uncertain();
      } else {
        wasHidden = false;
        const what = /EMBED/.test(field?.code ?? "")
          ? /equation|math/i.test(field?.code ?? "")
            ? "equation"
            : "embedded object"
          : "picture";
        if (character === PICTURE) replace(() => reading.omit(what));
        else if (character === DRAWING) drawings++;
        else if ((kind && character > " ") || character === SIGN || character === NOTHING)
          replace(() => ({ text: character, script: kind }));
      }
    }
  let used = 0;
  const blocks = await readByAnydoc(file.bytes(), "doc", reading, (spans) =>
    spans.flatMap((span) =>
      span.text
        .replaceAll(NOTHING, "")
        .split(SIGN)
        .flatMap((text, index) => [
          ...(index > 0 ? [{ ...span, ...replacements[used++]?.() }] : []),
          { ...span, text },
        ]),
    ),
  );
  if (used !== replacements.length) throw uncertain();
  const paragraphs = (text: string): Block[] => text.split(/[\r\v]/).map((line) => paragraph({ text: line }));
  const boxes = texts.boxes.split("\r\r").filter((text) => text.trim());
  const floating = Array.from({ length: drawings - boxes.length }, () => paragraph(reading.omit("drawing")));
  const margins = `${texts.margins}\r\r${texts.marginBoxes}`.split("\r\r").map(paragraphs);
  return [...blocks, ...boxes.flatMap(paragraphs), ...floating, ...pageMargins("header or footer", margins)];
}

function uncertain(): Unreadable {
  return new Unreadable("its text cannot be told from its markup with certainty. Save it as .docx.");
}

function* charactersOf(main: Buffer, pieces: readonly Piece[], runs: readonly Run[]) {
  const narrow = new TextDecoder("windows-1252");
  for (const { at, length, width } of pieces) {
    const bytes = main.subarray(at, at + length * width);
    const text = width === 1 ? narrow.decode(bytes) : bytes.toString("utf16le");
    let next = 0;
    for (let index = 0; index < text.length; index++) {
      const place = at + index * width;
      while ((runs[next]?.to ?? Infinity) <= place) next++;
      const kind = (runs[next]?.from ?? Infinity) <= place ? runs[next]?.kind : undefined;
      const overwrite = (sign: string): void => void main.writeUIntLE(sign.charCodeAt(0), place, width);
      yield { character: text.charAt(index), kind, overwrite };
    }
  }
}

function piecesOf(list: Buffer): Piece[] {
  let start = 0;
  while (list[start] === 1) start += 3 + list.readUInt16LE(start + 1);
  const count = (list.readUInt32LE(start + 1) - 4) / 12;
  const [ends, places] = [list.subarray(start + 5), list.subarray(start + 9 + 4 * count)];
  return Array.from({ length: Math.min(count, list.length) }, (_, index) => {
    const place = places.readUInt32LE(8 * index + 2);
    const length = ends.readUInt32LE(4 * index + 4) - ends.readUInt32LE(4 * index);
    return place & 0x40000000 ? { at: (place & 0x3fffffff) / 2, length, width: 1 } : { at: place, length, width: 2 };
  });
}

/** The formatting of characters is kept in pages of 512 bytes. */
function runsOf(main: Buffer, pages: Buffer): Run[] {
  const runs: Run[] = [];
  for (let at = (pages.length + 4) / 2; at + 4 <= pages.length; at += 4) {
    const page = main.subarray((pages.readUInt32LE(at) & 0x3fffff) * 512).subarray(0, 512);
    const count = page.readUInt8(511);
    for (let index = 0; index < count; index++) {
      const start = 2 * page.readUInt8(4 * (count + 1) + index);
      const kind = start > 0 && kindOf(page.subarray(start + 1, start + 1 + page.readUInt8(start)));
      if (kind) runs.push({ from: page.readUInt32LE(4 * index), to: page.readUInt32LE(4 * index + 4), kind });
    }
  }
  return runs;
}

/** Each property is a code, whose top bits give the size of the value after it. */
function kindOf(properties: Buffer): Run["kind"] | undefined {
  const values = new Map<number, number>();
  for (let at = 0; at + 2 < properties.length; ) {
    const [code, value] = [properties.readUInt16LE(at), properties.readUInt8(at + 2)];
    values.set(code, value);
    at += 2 + ([1, 1, 2, 4, 2, 2, 1 + value, 3][code >> 13] ?? 1);
  }
  const isOn = (code: number): boolean => ((values.get(code) ?? 0) & 1) === 1;
  return isOn(0x0800)
    ? "deleted"
    : isOn(0x083c)
      ? "hidden"
      : ([undefined, "sup", "sub"] as const)[values.get(0x2a48) ?? 0];
}

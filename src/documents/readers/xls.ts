/** Excel 97-2003 workbooks. anydoc reads them without their number formats, so that 12.5% would become 0.125. */
import { damaged, locked, Unreadable } from "../limits.js";
import type { Cell } from "../messages.js";
import { type Block, comment, paragraph } from "./blocks.js";
import { cellFrom } from "./cells.js";
import type { CompoundFile } from "./compound-file.js";
import { cellOf } from "./markdown.js";
import { NumberFormats } from "./number-formats.js";
import type { Reading } from "./reading.js";
import { Sheet } from "./sheet.js";

/** The types of record, by their names in Microsoft's specification [MS-XLS]. */
const TYPES = {
  Formula: 0x06,
  EOF: 0x0a,
  Note: 0x1c,
  Date1904: 0x22,
  FilePass: 0x2f,
  Font: 0x31,
  Continue: 0x3c,
  Obj: 0x5d,
  ColInfo: 0x7d,
  BoundSheet: 0x85,
  MulRk: 0xbd,
  XF: 0xe0,
  MergeCells: 0xe5,
  SST: 0xfc,
  LabelSst: 0xfd,
  TxO: 0x1b6,
  Number: 0x203,
  Label: 0x204,
  BoolErr: 0x205,
  String: 0x207,
  Row: 0x208,
  RK: 0x27e,
  Format: 0x41e,
  BOF: 0x809,
};
const ERRORS: Record<number, string> = {
  0: "#NULL!",
  7: "#DIV/0!",
  15: "#VALUE!",
  23: "#REF!",
  29: "#NAME?",
  36: "#NUM!",
};
const PICTURE_OBJECT = 8;
const COMMENT_OBJECT = 0x19;

/** A long record goes on in further pieces. */
interface XlsRecord {
  type: number;
  data: Buffer;
  more: Buffer[];
}

export function readXls(file: CompoundFile, reading: Reading): Block[] {
  const stream = file.stream("Workbook");
  if (!stream) throw new Unreadable("it is from Excel 95 or earlier. Save it as .xlsx.");
  const formats = new NumberFormats();
  const strings: string[] = [];
  const areStruck: boolean[] = [];
  const sheets: { at: number; name: string; isHidden: boolean }[] = [];
  for (const record of recordsFrom(stream, 0)) {
    const { type, data } = record;
    if (type === TYPES.FilePass) throw locked();
    if (type === TYPES.Date1904) formats.countsFrom1904 = data[0] === 1;
    // No font has the number 4.
    if (type === TYPES.Font) areStruck[areStruck.length === 4 ? 5 : areStruck.length] = (data.readUInt8(2) & 8) > 0;
    if (type === TYPES.XF && areStruck[data.readUInt16LE(0)]) formats.struckStyles.add(formats.ofStyles.length);
    if (type === TYPES.XF) formats.ofStyles.push(data.readUInt16LE(2));
    if (type === TYPES.Format) formats.patterns.set(data.readUInt16LE(0), new Texts(record, 2).next());
    if (type === TYPES.BoundSheet)
      sheets.push({
        at: data.readUInt32LE(0),
        name: new Texts(record, 7).next(data[6]),
        isHidden: (data.readUInt8(4) & 3) > 0,
      });
    if (type === TYPES.SST)
      for (const texts = new Texts(record, 8); texts.hasMore(); ) strings.push(cellOf(texts.next()));
  }
  return sheets.flatMap(({ at, name, isHidden }) =>
    readSheet(stream, at, strings, formats, reading).section(name, isHidden, reading),
  );
}

function readSheet(stream: Buffer, start: number, strings: string[], formats: NumberFormats, reading: Reading): Sheet {
  const sheet = new Sheet();
  const commentTexts = new Map<number, string>();
  let object = { kind: 0, id: 0 };
  let awaited = { row: 0, column: 0 };
  const put = (row: number, column: number, text: string, stored?: Partial<Cell>): void => {
    sheet.add(row, column, text);
    reading.cells?.add(row, column, { ...cellFrom(text), ...stored });
  };
  for (const record of recordsFrom(stream, start)) {
    const { type, data } = record;
    const word = (at: number): number => data.readUInt16LE(at);
    const add = (text: string, stored: Partial<Cell> = {}, at = 4, column = word(2)): void =>
      put(word(0), column, formats.styled(text, word(at)), stored);
    const addNumber = (value: number, at = 4, column = word(2)): void =>
      add(formats.shown(value, word(at)), { value: reading.cells && formats.stored(value, word(at)) }, at, column);
    const addTruthOrError = (value: number, isError: boolean): void =>
      isError ? add(ERRORS[value] ?? "#N/A", { isFaulty: true }) : add(value ? "TRUE" : "FALSE", { value: value > 0 });
    if (type === TYPES.LabelSst) add(strings[data.readUInt32LE(6)] ?? missingText());
    else if (type === TYPES.Label) add(cellOf(new Texts(record, 6).next()));
    else if (type === TYPES.BoolErr) addTruthOrError(data.readUInt8(6), data[7] === 1);
    else if (type === TYPES.RK || type === TYPES.MulRk)
      for (let at = 4; at + 6 <= data.length; at += 6)
        addNumber(packedNumber(data.readInt32LE(at + 2)), at, word(2) + (at - 4) / 6);
    else if (type === TYPES.Number || (type === TYPES.Formula && word(12) !== 0xffff)) addNumber(data.readDoubleLE(6));
    else if (type === TYPES.Formula) {
      awaited = { row: word(0), column: word(2) };
      if (data[6] === 1 || data[6] === 2) addTruthOrError(data.readUInt8(8), data[6] === 2);
    } else if (type === TYPES.String) put(awaited.row, awaited.column, cellOf(new Texts(record, 0).next()));
    else if (type === TYPES.Row && word(12) & 0x20) sheet.hiddenRows.add(word(0));
    else if (type === TYPES.ColInfo && word(8) & 1) sheet.hiddenColumns.push([word(0), word(2)]);
    else if (type === TYPES.MergeCells)
      for (let at = 2; at + 8 <= data.length; at += 8)
        sheet.merges.push({ top: word(at), bottom: word(at + 2), left: word(at + 4), right: word(at + 6) });
    else if (type === TYPES.BOF && word(2) === 0x20) sheet.drawn.push(paragraph(reading.omit("chart")));
    else if (type === TYPES.Obj) {
      object = { kind: word(4), id: word(6) };
      if (object.kind === PICTURE_OBJECT) sheet.drawn.push(paragraph(reading.omit("picture")));
    } else if (type === TYPES.TxO && word(10) > 0) {
      const text = new Texts(record, data.length).next(word(10));
      if (object.kind === COMMENT_OBJECT) commentTexts.set(object.id, text);
      else sheet.drawn.push(paragraph({ text }));
    } else if (type === TYPES.Note)
      sheet.add(word(0), word(2), comment(new Texts(record, 8).next(), commentTexts.get(word(6)) ?? "").text);
  }
  return sheet;
}

/** Those of one sheet, or of the workbook as a whole. Of a chart within a sheet, only its first record. */
function* recordsFrom(stream: Buffer, start: number): Generator<XlsRecord> {
  let [at, depth] = [start, 0];
  const piece = (): Buffer => {
    const from = at + 4;
    at = from + stream.readUInt16LE(at + 2);
    return stream.subarray(from, at);
  };
  do {
    if (at + 4 > stream.length) throw damaged("a sheet is cut short");
    const record: XlsRecord = { type: stream.readUInt16LE(at), data: piece(), more: [] };
    while (at + 4 <= stream.length && stream.readUInt16LE(at) === TYPES.Continue) record.more.push(piece());
    if (depth === 0 && record.type !== TYPES.BOF) throw damaged("a sheet has no beginning");
    if (depth <= 1) yield record;
    depth += record.type === TYPES.BOF ? 1 : record.type === TYPES.EOF ? -1 : 0;
  } while (depth > 0);
}

/** Reads a record's strings in turn. One that crosses into the next piece says anew how wide its characters are. */
class Texts {
  readonly #more: Iterator<Buffer, undefined>;
  #data: Buffer;
  #at: number;

  constructor({ data, more }: XlsRecord, at: number) {
    this.#more = more.values();
    this.#data = data;
    this.#at = at;
  }

  hasMore(): boolean {
    while (this.#at >= this.#data.length) {
      const { value } = this.#more.next();
      if (!value) return false;
      [this.#at, this.#data] = [this.#at - this.#data.length, value];
    }
    return true;
  }

  next(length = this.#number(2)): string {
    let flags = this.#number(1);
    const trailing = (flags & 8 ? 4 * this.#number(2) : 0) + (flags & 4 ? this.#number(4) : 0);
    let text = "";
    while (text.length < length) {
      if (this.#at >= this.#data.length) flags = this.#number(1);
      const end = Math.min(this.#at + (length - text.length) * (flags & 1 ? 2 : 1), this.#data.length);
      text += this.#data.toString(flags & 1 ? "utf16le" : "latin1", this.#at, end);
      this.#at = end;
    }
    this.#at += trailing;
    return text;
  }

  #number(size: number): number {
    if (!this.hasMore()) missingText();
    this.#at += size;
    return this.#data.readUIntLE(this.#at - size, size);
  }
}

/** 30 bits of an integer or of a double, and a bit that says to divide by 100. */
function packedNumber(bits: number): number {
  const double = Buffer.alloc(8);
  double.writeInt32LE(bits & ~3, 4);
  return (bits & 2 ? bits >> 2 : double.readDoubleLE(0)) / (bits & 1 ? 100 : 1);
}

function missingText(): never {
  throw damaged("a cell's text is missing");
}

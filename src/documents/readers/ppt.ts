/** PowerPoint 97-2003 files. anydoc reads their text, and what it drops is found here and named after the last slide. */
import { checkLimit } from "../limits.js";
import { readByAnydoc } from "./anydoc.js";
import { type Block, comment, heading, marker, paragraph, type Span } from "./blocks.js";
import type { CompoundFile } from "./compound-file.js";
import type { Reading } from "./reading.js";

/** The types of record, by their names in Microsoft's specifications [MS-PPT] and [MS-ODRAW]. */
const TYPES = {
  Slide: 1006,
  SlideShowSlideInfo: 1017,
  BinaryTagData: 5003,
  Comment10: 12_000,
  CString: 4026,
  FSP: 0xf00a,
  TertiaryFOPT: 0xf122,
};
const PICTURE_SHAPE = 75;
const TABLE_PROPERTY = 0x39f;

interface PptRecord {
  type: number;
  instance: number;
  isContainer: boolean;
  data: Buffer;
}

export async function readPpt(file: CompoundFile, reading: Reading): Promise<Block[]> {
  const slides = recordsIn(file.stream("PowerPoint Document") ?? Buffer.alloc(0)).filter(
    ({ type }) => type === TYPES.Slide,
  );
  reading.spend("pages", slides.length);
  const blocks = await readByAnydoc(file.bytes(), "ppt", reading);
  const dropped = slides.flatMap((slide, index) => {
    const spans = droppedFrom(slide, index + 1, reading, 0).flatMap((span) => [{ text: " " }, span]);
    return spans.length > 0 ? paragraph({ text: `On slide ${index + 1}:` }, ...spans) : [];
  });
  // anydoc gives speaker notes as a quotation.
  const named = blocks.flatMap((block) =>
    block.kind === "quote" ? [heading(3, { text: "Speaker notes" }), ...block.blocks] : block,
  );
  return [...named, ...dropped];
}

function droppedFrom(
  { type, instance, isContainer, data }: PptRecord,
  slide: number,
  reading: Reading,
  depth: number,
): Span[] {
  checkLimit("depth", depth);
  if (type === TYPES.FSP && instance === PICTURE_SHAPE) return [reading.omit("picture")];
  if (type === TYPES.SlideShowSlideInfo && data.readUInt16LE(10) & 4) return [marker("hidden slide")];
  if (type === TYPES.Comment10) {
    const texts = recordsIn(data).filter((record) => record.type === TYPES.CString);
    const textOf = (wanted: number) => texts.find((record) => record.instance === wanted)?.data.toString("utf16le");
    return [comment(textOf(0), textOf(1) ?? "")];
  }
  for (let index = 0; type === TYPES.TertiaryFOPT && index < instance; index++)
    if (data.readUInt16LE(6 * index) === TABLE_PROPERTY) {
      reading.omitNamed(`the rows and columns of a table on slide ${slide}`);
      return [marker("table not read as one", "its cells are listed one by one")];
    }
  const inner = isContainer || type === TYPES.BinaryTagData ? recordsIn(data) : [];
  return inner.flatMap((record) => droppedFrom(record, slide, reading, depth + 1));
}

function recordsIn(bytes: Buffer): PptRecord[] {
  const records: PptRecord[] = [];
  for (let at = 0; at + 8 <= bytes.length; at += 8 + bytes.readUInt32LE(at + 4)) {
    const [head, data] = [bytes.readUInt16LE(at), bytes.subarray(at + 8, at + 8 + bytes.readUInt32LE(at + 4))];
    records.push({ type: bytes.readUInt16LE(at + 2), instance: head >> 4, isContainer: (head & 15) === 15, data });
  }
  return records;
}

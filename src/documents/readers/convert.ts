/** Finds out what a file is, holds that against its name, and hands it to the reader for its format. */
import { StepwellError } from "../../errors.js";
import { decodeText } from "../../system/text.js";
import { type Format, formatByName, formatInWords, startOf } from "../kinds.js";
import { checkLimit, damaged, locked, Unreadable } from "../limits.js";
import type { DocumentText } from "../messages.js";
import type { Block } from "./blocks.js";
import { CompoundFile } from "./compound-file.js";
import { readCsv } from "./csv.js";
import { readDoc } from "./doc.js";
import { readDocx } from "./docx.js";
import { readEpub } from "./epub.js";
import { decodePage, readHtml } from "./html.js";
import { readOdf } from "./odf.js";
import { mainPart } from "./office.js";
import { readPpt } from "./ppt.js";
import { readPptx } from "./pptx.js";
import type { Reading } from "./reading.js";
import { readRtf } from "./rtf.js";
import { readSubtitles } from "./subtitles.js";
import { readXls } from "./xls.js";
import { readXlsx } from "./xlsx.js";
import { find } from "./xml.js";
import { Zip } from "./zip.js";

interface Found {
  format: Format;
  read(): Block[] | Promise<Block[]>;
}

const TEXT_FORMATS: readonly Format[] = ["html", "eml", "vtt", "srt", "csv", "tsv"];
const PICTURE = /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*)/s;

export async function convert(bytes: Buffer, reading: Reading): Promise<DocumentText> {
  try {
    const named = formatByName(reading.name);
    const found = (await bySignature(bytes, named, reading)) ?? asText(bytes, named, reading);
    if (found && named && found.format !== named) throw misnamed(formatInWords(found.format), named, found.format);
    if (found) return { ...reading.finish(await found.read()), format: found.format };
    const text = decodeText(bytes, reading);
    checkLimit("characters", text.length);
    return { text, omitted: [], format: "text" };
  } catch (error) {
    throw error instanceof StepwellError ? error : unreadableOf(error);
  }
}

/** Whatever else a parser throws is what it makes of a damaged file. */
export function unreadableOf(error: unknown): Unreadable {
  if (error instanceof Unreadable) return error;
  // The messages of these are about the parser's code, and mean nothing to the file's owner.
  if (error instanceof TypeError || error instanceof RangeError) return damaged("its structure is broken");
  const message = error instanceof Error ? error.message : String(error);
  if (/too many bytes in the stream/.test(message)) return damaged("a part unpacks to more than its stated size");
  if (/end of central directory/i.test(message)) return damaged("its end is missing");
  return damaged(message.slice(0, 200));
}

async function bySignature(bytes: Buffer, named: Format | undefined, reading: Reading): Promise<Found | undefined> {
  const start = startOf(bytes);
  if (start.startsWith("PK\x03\x04")) return inZip(await Zip.open(bytes, reading), named, reading);
  if (start.startsWith("\xd0\xcf\x11\xe0")) return inCompoundFile(new CompoundFile(bytes), reading);
  if (/^(\xef\xbb\xbf)?\s*\{\\rtf/.test(start)) return { format: "rtf", read: () => readRtf(bytes, reading) };
  // Web servers put things before a PDF's first line, and viewers put up with it.
  if (named === "pdf" ? /%PDF-\d/.test(start) : /^%PDF-\d/.test(start))
    return { format: "pdf", read: async () => (await import("./pdf.js")).readPdf(bytes, reading) };
  if (PICTURE.test(start))
    throw named ? misnamed("a picture", named) : new Unreadable("it is a picture, and has no text.");
  return undefined;
}

async function inZip(zip: Zip, named: Format | undefined, reading: Reading): Promise<Found> {
  const type = zip.has("mimetype") ? (await zip.bytes("mimetype")).toString().trim() : "";
  const kind = /opendocument\.(text|spreadsheet|presentation)/.exec(type)?.[1];
  if (kind) {
    const format = kind === "text" ? "odt" : kind === "spreadsheet" ? "ods" : "odp";
    return { format, read: () => readOdf(zip, format, reading) };
  }
  if (zip.has("META-INF/container.xml")) return { format: "epub", read: () => readEpub(zip, reading) };
  const main = await mainPart(zip);
  if (main === undefined)
    throw named ? misnamed("a zip archive", named) : new Unreadable("it is a zip archive. Unpack it.");
  const types = find(await zip.xmlIfAny("[Content_Types].xml"), "Override");
  const own = types.find(({ attributes }) => attributes.PartName === `/${main}`)?.attributes.ContentType ?? main;
  if (main.endsWith(".bin")) return unsupported("xlsb", ".xlsx");
  if (/word/i.test(own)) return { format: "docx", read: () => readDocx(zip, main, reading) };
  if (/spreadsheet|excel|^xl/i.test(own)) return { format: "xlsx", read: () => readXlsx(zip, main, reading) };
  if (/presentation|powerpoint/i.test(own)) return { format: "pptx", read: () => readPptx(zip, main, reading) };
  throw new Unreadable("it is no Word, Excel or PowerPoint file. Save it as a PDF.");
}

function inCompoundFile(file: CompoundFile, reading: Reading): Found {
  if (file.stream("EncryptedPackage") || file.stream("EncryptedSummary")) throw locked();
  if (file.stream("WordDocument")) return { format: "doc", read: () => readDoc(file, reading) };
  if (file.stream("Workbook") || file.stream("Book")) return { format: "xls", read: () => readXls(file, reading) };
  if (file.stream("PowerPoint Document")) return { format: "ppt", read: () => readPpt(file, reading) };
  if (file.stream("__properties_version1.0")) return unsupported("msg", ".eml or as a PDF");
  throw damaged("it holds no Word, Excel or PowerPoint document");
}

function asText(bytes: Buffer, format: Format | undefined, reading: Reading): Found | undefined {
  if (format === undefined || format === "msg") return undefined;
  if (bytes.length === 0) throw new Unreadable("it is empty (0 bytes). Save or download it again.");
  if (!TEXT_FORMATS.includes(format)) {
    const start = startOf(bytes);
    if (/<(!doctype html|html|table)\b/i.test(start)) throw misnamed(formatInWords("html"), format, "html");
    if (start.includes("\0") && !/^(\xff\xfe|\xfe\xff)/.test(start))
      throw damaged(`it does not begin as ${formatInWords(format)} does`);
    throw misnamed("plain text", format, "txt");
  }
  const read = async (): Promise<Block[]> => {
    if (format === "html") return readHtml(decodePage(bytes, reading), reading);
    if (format === "eml") return (await import("./mail.js")).readMail(bytes, reading, convert);
    const text = decodeText(bytes, reading);
    if (format === "vtt" || format === "srt") return readSubtitles(text, format);
    return readCsv(text, format === "tsv" ? "tsv" : "csv", reading);
  };
  return { format, read };
}

function unsupported(format: Format, instead: string): Found {
  const read = (): never => {
    throw new Unreadable(
      `it is ${formatInWords(format)}, which is not a format that Stepwell reads. Save it as ${instead}.`,
    );
  };
  return { format, read };
}

function misnamed(actual: string, named: Format, extension?: string): Unreadable {
  const fix = extension ? `Rename it to .${extension}.` : "Give it the extension of what it is.";
  return new Unreadable(`it is ${actual}, and not ${formatInWords(named)} as its name says. ${fix}`);
}

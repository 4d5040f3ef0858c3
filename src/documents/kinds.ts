/** Tells documents from other files, by name and first bytes. It loads no library. */

/** By format: what people call it, the extensions that it goes by, and its media type. */
const FORMATS = {
  docx: [
    "a Word file",
    "docx docm dotx dotm",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  ],
  xlsx: [
    "an Excel workbook",
    "xlsx xlsm xltx xltm",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  ],
  pptx: [
    "a PowerPoint file",
    "pptx pptm ppsx ppsm potx potm",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
  ],
  doc: ["a Word 97-2003 file", "doc", "application/msword"],
  xls: ["an Excel 97-2003 workbook", "xls", "application/vnd.ms-excel"],
  ppt: ["a PowerPoint 97-2003 file", "ppt pps", "application/vnd.ms-powerpoint"],
  xlsb: ["a binary Excel workbook", "xlsb", "application/vnd.ms-excel.sheet.binary.macroenabled.12"],
  msg: ["an Outlook message", "msg", "application/vnd.ms-outlook"],
  odt: ["an OpenDocument text", "odt ott", "application/vnd.oasis.opendocument.text"],
  ods: ["an OpenDocument spreadsheet", "ods ots", "application/vnd.oasis.opendocument.spreadsheet"],
  odp: ["an OpenDocument presentation", "odp otp", "application/vnd.oasis.opendocument.presentation"],
  rtf: ["an RTF file", "rtf", "application/rtf"],
  epub: ["an EPUB book", "epub", "application/epub+zip"],
  pdf: ["a PDF", "pdf", "application/pdf"],
  html: ["an HTML page", "html htm xhtml", "text/html"],
  eml: ["a mail", "eml", "message/rfc822"],
  vtt: ["a WebVTT transcript", "vtt", "text/vtt"],
  srt: ["a SubRip transcript", "srt", "application/x-subrip"],
  csv: ["a CSV file", "csv", "text/csv"],
  tsv: ["a TSV file", "tsv", "text/tab-separated-values"],
} as const;

export type Format = keyof typeof FORMATS;

const ALL = Object.keys(FORMATS) as Format[];

export function formatByName(name: string): Format | undefined {
  const extension = /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "";
  return ALL.find((format) => FORMATS[format][1].split(" ").includes(extension));
}

function formatByMediaType(mediaType: string): Format | undefined {
  const type = mediaType.split(";")[0]?.trim().toLowerCase();
  return ALL.find((format) => FORMATS[format][2] === type);
}

/** A name that says the file's format, where its media type does and its own name does not. */
export function nameFor(name: string | undefined, mediaType: string): string {
  const format = formatByMediaType(mediaType);
  const own = name || "file";
  return format && !/\.[a-z]\w{1,4}$/i.test(own) ? `${own}.${format}` : own;
}

export function mediaTypeFor(name: string): string {
  const [format, image] = [formatByName(name), /\.(png|jpe?g|gif|webp)$/i.exec(name)?.[1]];
  return format ? FORMATS[format][2] : image ? `image/${image.toLowerCase()}` : "application/octet-stream";
}

/** Such as "a Word file". */
export function formatInWords(format: Format): string {
  return FORMATS[format][0];
}

/** Whether a file needs converting. Plain text does not, and that includes CSV. Nor does an image. */
export function isDocument(name: string, bytes?: Uint8Array): boolean {
  const format = formatByName(name);
  // Text files go by .msg too. Outlook's own count, so that reading one says how to save it.
  if (format === "msg") return bytes !== undefined && startOf(bytes).startsWith("\xd0\xcf\x11\xe0");
  if (format && format !== "csv" && format !== "tsv") return true;
  return bytes !== undefined && /^(%PDF-\d|\{\\rtf\d)/.test(startOf(bytes));
}

/** The first bytes, each as one character. */
export function startOf(bytes: Uint8Array, length = 1024): string {
  return Buffer.from(bytes.subarray(0, length)).toString("latin1");
}

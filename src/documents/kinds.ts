/** Tells documents from other files, by name and first bytes. It loads no library. */

/** By format, the extensions that it goes by. */
const EXTENSIONS = {
  docx: "docx docm dotx dotm",
  xlsx: "xlsx xlsm xltx xltm",
  pptx: "pptx pptm ppsx ppsm potx potm",
  doc: "doc",
  xls: "xls",
  xlsb: "xlsb",
  ppt: "ppt pps",
  odt: "odt ott",
  ods: "ods ots",
  odp: "odp otp",
  rtf: "rtf",
  epub: "epub",
  pdf: "pdf",
  html: "html htm xhtml",
  eml: "eml",
  vtt: "vtt",
  srt: "srt",
  csv: "csv",
  tsv: "tsv",
} as const;

export type Format = keyof typeof EXTENSIONS;

const FORMATS = new Map(
  Object.entries(EXTENSIONS).flatMap(([format, all]) => all.split(" ").map((one) => [one, format as Format] as const)),
);

export function formatByName(name: string): Format | undefined {
  return FORMATS.get(/\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "");
}

/** Whether a file needs converting. Plain text does not, and that includes CSV. Nor does an image. */
export function isDocument(name: string, bytes?: Uint8Array): boolean {
  const format = formatByName(name);
  if (format && format !== "csv" && format !== "tsv") return true;
  return bytes !== undefined && /^(%PDF-\d|\{\\rtf\d)/.test(Buffer.from(bytes.subarray(0, 8)).toString("latin1"));
}

/** A mail (.eml): its headers, its text, and each attachment that can be read. */
import PostalMime, { type Address, type Attachment, type Email } from "postal-mime";
import { StepwellError } from "../../errors.js";
import { decodeText } from "../../system/text.js";
import { nameFor, startOf } from "../kinds.js";
import { checkLimit, LIMITS, locked, pastLimit, Unreadable } from "../limits.js";
import type { DocumentText } from "../messages.js";
import { type Block, heading, marker, paragraph } from "./blocks.js";
import { isKnownEncoding, readHtml } from "./html.js";
import { Reading } from "./reading.js";

/** Reads an attachment, and throws `Unreadable` or a `StepwellError` where it cannot. */
type Convert = (bytes: Buffer, reading: Reading) => Promise<DocumentText>;

const HEADER = /^(from|to|subject|date|received|message-id|mime-version|content-type|return-path):/im;

export async function readMail(bytes: Buffer, reading: Reading, convert: Convert): Promise<Block[]> {
  checkLimit("mailDepth", reading.depth);
  // A mail that declares no charset is a text file like any other.
  const isDeclared = bytes.includes("charset") || /charset|content-transfer-encoding/i.test(startOf(bytes, 65_536));
  const source = isDeclared
    ? bytes.subarray(startOf(bytes, 3) === "\xef\xbb\xbf" ? 3 : 0)
    : Buffer.from(decodeText(bytes, reading));
  const head =
    startOf(source, 65_536)
      .trimStart()
      .split(/\r?\n\r?\n/)[0] ?? "";
  if (!HEADER.test(head))
    throw new Unreadable("it has no mail headers, so it is not the mail that its name says. Rename it to .txt.");
  const mail = await parse(source.subarray(startOf(source).search(/\S/)));
  const type = mail.headers.find(({ key }) => key === "content-type")?.value ?? "";
  if (/^(multipart\/encrypted|application\/(x-)?pkcs7-mime)/i.test(type) && !/signed-data/i.test(type)) throw locked();
  const blocks = [...headerBlocks(mail), ...bodyBlocks(mail, reading)];
  const flaw = (words: string): void => {
    reading.omitNamed(words);
    blocks.push(paragraph(marker("not read", words)));
  };
  if (`${mail.subject}${mail.html ?? mail.text}`.includes("\ufffd"))
    flaw("characters that are not in the mail's charset, shown as \ufffd");
  const boundary = /boundary\s*=\s*(?:"([^"]+)"|([^\s;]+))/i.exec(type);
  if (boundary && !source.includes(`--${boundary[1] ?? boundary[2]}--`)) flaw("the end of the mail, which is cut off");
  for (const attachment of mail.attachments)
    blocks.push(...(await attachmentBlocks(attachment, mail, source, reading, convert)));
  return blocks;
}

async function parse(source: Buffer): Promise<Email> {
  try {
    return await PostalMime.parse(source, {
      forceRfc822Attachments: true,
      maxNestingDepth: LIMITS.depth,
      maxPartCount: LIMITS.parts,
    });
  } catch (error) {
    const { code } = error as { code?: string };
    throw code === "EMAXNESTINGDEPTH" ? pastLimit("depth") : code === "EMAXPARTCOUNT" ? pastLimit("parts") : error;
  }
}

function headerBlocks({ subject, from, to, cc, bcc, replyTo, headers }: Email): Block[] {
  const shown = (address: Address): string =>
    address.group
      ? `${address.name}: ${address.group.map(shown).join(", ")}`
      : address.name && address.address
        ? `${address.name} <${address.address}>`
        : address.address || address.name;
  const lines = Object.entries({ From: from && [from], To: to, Cc: cc, Bcc: bcc, "Reply-To": replyTo }).flatMap(
    ([name, all]) => (all?.length ? `${name}: ${all.map(shown).join(", ")}` : []),
  );
  // As it was written, in the sender's time zone.
  const date = headers.find(({ key }) => key === "date")?.value;
  return [
    heading(1, { text: subject || "(no subject)" }),
    paragraph({ text: [...lines, ...(date ? [`Date: ${date}`] : [])].join("\n") }),
  ];
}

/** The HTML has the tables, and the plain text beside it is often only a notice. */
function bodyBlocks({ html, text = "" }: Email, reading: Reading): Block[] {
  const blocks = html ? readHtml(html, reading, "mail") : [];
  return blocks.length > 0 ? blocks : [{ kind: "markdown", text: text.replace(/\r\n?/g, "\n") }];
}

async function attachmentBlocks(
  attachment: Attachment,
  mail: Email,
  source: Buffer,
  reading: Reading,
  convert: Convert,
): Promise<Block[]> {
  const { filename, mimeType, contentId, content } = attachment;
  // The text has a marker where such a picture stands.
  const isInText =
    mimeType.startsWith("image/") && contentId && mail.html?.includes(`cid:${contentId.replace(/^<|>$/g, "")}`);
  if (isInText || /^application\/((x-)?pkcs7|pgp)-signature$/.test(mimeType)) return [];
  const name = nameFor(filename?.replace(/\s+/g, " ").trim(), mimeType);
  const bytes = typeof content === "string" ? Buffer.from(content) : Buffer.from(new Uint8Array(content));
  reading.spend("unpackedBytes", bytes.length);
  const title = heading(2, { text: `Attachment: ${name}` });
  try {
    const encoding = charsetOf(source, filename) ?? reading.encoding;
    const { text, omitted } = await convert(bytes, new Reading(name, encoding, reading));
    for (const words of omitted) reading.omitNamed(`${words} in ${name}`);
    return [title, { kind: "markdown", text }, paragraph(marker(`end of ${name}`))];
  } catch (error) {
    if (
      !(error instanceof Unreadable || error instanceof StepwellError) ||
      (error instanceof Unreadable && error.details.limit)
    )
      throw error;
    const cause = error.message.replace(/\. [A-Z].*|\.$/s, "");
    reading.omitNamed(`the attachment ${name} (${cause})`);
    return [title, paragraph(marker("attachment not read", cause))];
  }
}

/** The parser gives an attachment's bytes without the charset that its headers declare. */
function charsetOf(source: Buffer, filename: string | null): string | undefined {
  const at = filename ? source.indexOf(filename, Math.max(source.indexOf("\n--"), 0)) : -1;
  if (at < 0) return undefined;
  const headers = startOf(source.subarray(source.lastIndexOf("\n--", at) + 1), 4096).split(/\r?\n\r?\n/)[0] ?? "";
  const label = /charset\s*=\s*"?([\w:.-]+)/i.exec(headers)?.[1];
  return label && isKnownEncoding(label) ? label : undefined;
}

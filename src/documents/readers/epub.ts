/** EPUB books: their chapters, in reading order. */
import { damaged, locked } from "../limits.js";
import { type Block, paragraph } from "./blocks.js";
import { decodePage, readHtml } from "./html.js";
import type { Reading } from "./reading.js";
import { find } from "./xml.js";
import { partPath, type Zip } from "./zip.js";

export async function readEpub(zip: Zip, reading: Reading): Promise<Block[]> {
  const main = find(await zip.xml("META-INF/container.xml"), "rootfile")[0]?.attributes["full-path"] ?? "";
  const book = await zip.xml(main);
  const items = new Map(find(book, "item").map(({ attributes }) => [attributes.id, attributes]));
  // Fonts are listed here too, in books that anyone may read.
  const ciphers = find(await zip.xmlIfAny("META-INF/encryption.xml"), "CipherReference");
  const encrypted = new Set(ciphers.map(({ attributes }) => partPath("", attributes.URI ?? "")));
  let css = "";
  for (const { href = "", "media-type": type } of items.values())
    if (type === "text/css" && zip.has(partPath(main, href))) css += await zip.bytes(partPath(main, href));
  const chapters: Block[][] = [];
  for (const { attributes } of find(book, "itemref")) {
    const item = items.get(attributes.idref);
    if (!item?.href) throw damaged("it lists a chapter that it does not have");
    const path = partPath(main, item.href);
    if (encrypted.has(path)) throw locked();
    if (item["media-type"]?.startsWith("image/")) chapters.push([paragraph(reading.omit("picture"))]);
    else chapters.push(readHtml(decodePage(await zip.bytes(path), reading), reading, "xhtml", css));
  }
  return chapters.flat();
}

/** The zip container of Office, OpenDocument and EPUB files. Parts are unpacked as they are asked for, in pieces. */
import { posix } from "node:path";
import { crc32 } from "node:zlib";
import { type Entry, fromBufferPromise, type ZipFile } from "yauzl";
import { checkLimit, damaged, LIMITS, locked } from "../limits.js";
import type { Reading } from "./reading.js";
import { type Element, elementsOf, type Taker, treeBuilder } from "./xml.js";

export class Zip {
  readonly #file: ZipFile;
  /** By path in lower case, since Office takes no notice of case. */
  readonly #entries: Map<string, Entry>;
  readonly #reading: Reading;
  readonly #unpacked = new Set<Entry>();

  private constructor(file: ZipFile, entries: Map<string, Entry>, reading: Reading) {
    this.#file = file;
    this.#entries = entries;
    this.#reading = reading;
  }

  /** The sizes that the file states count against the limit at once. A part that outgrows its size is refused as it does. */
  static async open(bytes: Buffer, reading: Reading): Promise<Zip> {
    const file = await fromBufferPromise(bytes, { validateEntrySizes: true });
    checkLimit("parts", file.entryCount);
    const entries = new Map<string, Entry>();
    for await (const entry of file.eachEntry()) {
      if (entry.isEncrypted()) throw locked();
      reading.spend("unpackedBytes", entry.uncompressedSize);
      entries.set(entry.fileName.toLowerCase(), entry);
    }
    return new Zip(file, entries, reading);
  }

  has(path: string): boolean {
    return this.#entries.has(path.toLowerCase());
  }

  async bytes(path: string): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for await (const piece of this.#pieces(path)) pieces.push(piece);
    return Buffer.concat(pieces);
  }

  /** A part's root element. */
  async xml(path: string, take?: Taker): Promise<Element> {
    const tree = treeBuilder("xml", take);
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    for await (const piece of this.#pieces(path)) {
      const encoding = piece[0] === 0xff ? "utf-16le" : piece[0] === 0xfe ? "utf-16be" : "utf-8";
      decoder ??= new TextDecoder(encoding, { fatal: true });
      tree.write(decoder.decode(piece, { stream: true }));
    }
    const [root] = elementsOf(tree.end());
    if (!root) throw damaged(`its part ${path} is not XML`);
    return root;
  }

  /** Refuses a large part with too many cells before it is parsed, which would take many times as long. */
  async checkCells(path: string, endTag: string): Promise<void> {
    const entry = this.#entries.get(path.toLowerCase());
    if (!entry || entry.uncompressedSize < LIMITS.cells * endTag.length * 2) return;
    let count = 0;
    for await (const piece of await this.#file.openReadStreamPromise(entry)) {
      count += piece.toString("latin1").split(endTag).length - 1;
      checkLimit("cells", count);
    }
  }

  /** For a part that a file need not have. */
  async xmlIfAny(path: string | undefined, take?: Taker): Promise<Element | undefined> {
    return path !== undefined && this.has(path) ? this.xml(path, take) : undefined;
  }

  async *#pieces(path: string): AsyncGenerator<Buffer> {
    const entry = this.#entries.get(path.toLowerCase());
    if (!entry) throw damaged(`its part ${path} is missing`);
    // A file may refer to one large part many times.
    if (this.#unpacked.has(entry)) this.#reading.spend("unpackedBytes", entry.uncompressedSize);
    this.#unpacked.add(entry);
    let sum = 0;
    for await (const piece of await this.#file.openReadStreamPromise(entry)) {
      sum = crc32(piece, sum);
      yield piece;
    }
    if (sum !== entry.crc32) throw damaged(`its part ${path} fails its checksum`);
  }
}

/** The path of the part that another part refers to. */
export function partPath(from: string, reference: string): string {
  const path = reference.replaceAll("\\", "/").replace(/(%[\da-f]{2})+/gi, (code) => decodeURIComponent(code));
  return posix.join(path.startsWith("/") ? "/" : `/${posix.dirname(from)}`, path).slice(1);
}

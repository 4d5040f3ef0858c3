/** The container of Office 97-2003 files, and of newer ones that are locked. */
import CFB from "cfb";

export class CompoundFile {
  readonly #container: CFB.CFB$Container;

  constructor(bytes: Buffer) {
    this.#container = CFB.parse(bytes);
  }

  /** One at the top level, and so not of an embedded document. Writing to it changes the file. */
  stream(name: string): Buffer | undefined {
    const entry = CFB.find(this.#container, `/${name}`);
    if (!entry?.content) return undefined;
    if (!Buffer.isBuffer(entry.content)) entry.content = Buffer.from(entry.content);
    return entry.content as Buffer;
  }

  bytes(): Buffer {
    const written = Buffer.from(CFB.write(this.#container, { type: "buffer" }));
    // The library marks the spare entries of its table of sectors as used, and anydoc wants a sector for each.
    const sectors = 1 + 128 * written.readUInt32LE(0x2c);
    return Buffer.concat([written], Math.max(written.length, 512 * sectors));
  }
}

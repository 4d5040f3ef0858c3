/**
 * Turns values into their stored form (`packed.ts`) and back. Long text and bytes are replaced by the hashes of
 * their chunks, which are stored once.
 */
import { StepwellError } from "../errors.js";
import { type Chunk, cut } from "./chunks.js";
import { Classes } from "./classes.js";
import { digest } from "./ids.js";
import { type Packed, referencesIn } from "./packed.js";
import { Packer, type PackSettings, type Splitter } from "./packer.js";
import { errorFrom, isKnownError } from "./thrown.js";

const PLAIN: PackSettings = { mostBytes: Number.POSITIVE_INFINITY, classes: new Classes(), scrub: (text) => text };

/** Remembers the chunks that it has seen. Make one each time that a run is loaded. */
export class Values implements Splitter {
  /** The classes that `unpack` has met and the setting `types` does not list. Their instances are stand-ins. */
  readonly unlisted = new Set<string>();
  readonly #settings: PackSettings;
  readonly #chunks = new Map<string, string>();
  #characters = 0;
  // Most runs have no long value, so these are made at the first.
  #hashes: Map<string, string[]> | undefined;
  #texts: Map<string, string> | undefined;
  #files: WeakMap<Uint8Array, { copy: Buffer; hashes: string[] }> | undefined;

  constructor(settings = PLAIN) {
    this.#settings = settings;
  }

  /** The length of all the chunks that it holds. */
  get characters(): number {
    return this.#characters;
  }

  /** With the same chunks, and nothing else that has been seen. */
  copy(): Values {
    const copy = new Values(this.#settings);
    for (const [hash, chunk] of this.#chunks) copy.#add(hash, chunk);
    return copy;
  }

  /** Throws `bad_value`, with the path from `label`, or `limit`. */
  pack(value: unknown, label: string): Packed {
    return new Packer(this.#settings, this, false).pack(value, label);
  }

  /** For a call's arguments, where a subclass of a list, such as a database driver's rows, counts as a list. */
  packArguments(value: unknown, label: string): Packed {
    return new Packer(this.#settings, this, true).pack(value, label);
  }

  /** Gives a fresh copy each time. The value's chunks must have been learnt. */
  unpack(packed: Packed): unknown {
    if (typeof packed !== "object" || packed === null) return packed;
    if (Array.isArray(packed)) return packed.map((item) => this.unpack(item));
    if (packed.$ !== undefined) return this.#unpackTagged(packed.$, packed.v ?? null, packed.as);
    const object: Record<string, unknown> = {};
    for (const key in packed) object[key] = this.unpack(packed[key] ?? null);
    return object;
  }

  /** The hashes that some JSON text refers to and that have not been learnt. */
  missing(texts: readonly string[]): string[] {
    return [...new Set(texts.flatMap(referencesIn))].filter((hash) => !this.#chunks.has(hash));
  }

  learn(chunks: readonly Chunk[]): void {
    for (const [hash, data] of chunks) this.#add(hash, JSON.parse(data));
  }

  /** The chunks that must be stored with some JSON text, apart from those that `stored` has. */
  chunksOf(text: string, stored = new Set<string>()): Chunk[] {
    const chunks: Chunk[] = [];
    for (const hash of referencesIn(text)) {
      if (stored.has(hash)) continue;
      stored.add(hash);
      chunks.push([hash, JSON.stringify(this.#chunk(hash))]);
    }
    return chunks;
  }

  splitText(text: string): string[] {
    this.#hashes ??= new Map();
    let hashes = this.#hashes.get(text);
    if (hashes) return hashes;
    hashes = cut(text).map((chunk) => {
      const hash = digest(JSON.stringify(chunk));
      this.#add(hash, chunk);
      return hash;
    });
    this.#hashes.set(text, hashes);
    return hashes;
  }

  splitBytes(bytes: Uint8Array): string[] {
    // Bytes can be changed in place, so the remembered hashes count only while the copy still matches.
    this.#files ??= new WeakMap();
    let known = this.#files.get(bytes);
    if (!known?.copy.equals(bytes)) {
      const copy = Buffer.from(bytes);
      known = { copy, hashes: this.splitText(copy.toString("base64")) };
      this.#files.set(bytes, known);
    }
    return known.hashes;
  }

  #add(hash: string, chunk: string): void {
    if (this.#chunks.has(hash)) return;
    this.#chunks.set(hash, chunk);
    this.#characters += chunk.length;
  }

  #unpackTagged(tag: Packed, v: Packed, as: Packed | undefined): unknown {
    const { classes } = this.#settings;
    switch (tag) {
      case "undefined":
        return undefined;
      case "-0":
        return -0;
      case "bigint":
        return BigInt(String(v));
      case "date":
        return new Date(v === null ? Number.NaN : Number(v));
      case "text":
        return this.#join(v as string[]);
      case "bytes":
      case "base64": {
        const bytes = new Uint8Array(Buffer.from(tag === "bytes" ? this.#join(v as string[]) : String(v), "base64"));
        return as === "Buffer" ? Buffer.from(bytes.buffer) : bytes;
      }
      case "set":
        return new Set(this.unpack(v) as unknown[]);
      case "map":
        return new Map(this.unpack(v) as [unknown, unknown][]);
      case "object":
        return Object.fromEntries(this.unpack(v) as [string, unknown][]);
      case "bare":
        return Object.setPrototypeOf(this.unpack(v), null);
      case "class": {
        const [className, encoded] = this.unpack(v) as [string, unknown];
        if (!classes.has(className)) this.unlisted.add(className);
        return classes.decode(className, encoded);
      }
      case "error": {
        const [className, fields] = this.unpack(v) as [string, [string, unknown][]];
        if (!isKnownError(className, classes)) this.unlisted.add(className);
        return errorFrom(className, Object.fromEntries(fields), as, classes);
      }
      default:
        throw new StepwellError("bad_database", `The journal holds a value of the unknown kind "${tag}".`);
    }
  }

  #join(hashes: string[]): string {
    const key = hashes.join();
    this.#texts ??= new Map();
    this.#hashes ??= new Map();
    let text = this.#texts.get(key);
    if (text === undefined) {
      text = hashes.map((hash) => this.#chunk(hash)).join("");
      this.#texts.set(key, text);
      this.#hashes.set(text, hashes);
    }
    return text;
  }

  #chunk(hash: string): string {
    const chunk = this.#chunks.get(hash);
    if (chunk === undefined) throw new StepwellError("bad_database", `The stored value ${hash} is missing.`);
    return chunk;
  }
}

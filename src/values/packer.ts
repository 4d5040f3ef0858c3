/** Walks one value and gives its stored form, counting its size on the way. */
import { types } from "node:util";
import { messageOf, StepwellError } from "../errors.js";
import { type Classes, UnlistedInstance } from "./classes.js";
import { isCredentialName } from "./credentials.js";
import type { Packed } from "./packed.js";
import { errorClassOf, fieldNamesOf } from "./thrown.js";

/** From this length on, text and bytes are stored in chunks. */
const LONG = 1024;
const DEEPEST = 200;
const LONGEST_STACK = 8000;
/** An error's field may be a whole response. The error must be recorded even so. */
const LARGEST_ERROR_FIELD = 1_000_000;

export interface PackSettings {
  readonly mostBytes: number;
  readonly classes: Classes;
  /** Takes secrets out of the text in errors. */
  scrub(text: string): string;
}

/** Each gives the hashes of the chunks, and keeps the chunks. */
export interface Splitter {
  splitText(text: string): string[];
  splitBytes(bytes: Uint8Array): string[];
}

class Refusal {
  readonly path: string[] = [];
  constructor(readonly what: string) {}
}

class TooLarge {}

export class Packer {
  #room: number;
  #errorDepth = 0;
  readonly #within: object[] = [];

  constructor(
    private readonly settings: PackSettings,
    private readonly splitter: Splitter,
    /** Takes a subclass of Array, Map, Set, Date or Uint8Array as that class, where the value is only compared. */
    private readonly takesSubclasses: boolean,
  ) {
    this.#room = settings.mostBytes;
  }

  /** Throws `bad_value`, with the path from `label`, or `limit`. */
  pack(value: unknown, label: string): Packed {
    try {
      return this.#pack(value);
    } catch (error) {
      if (error instanceof TooLarge || error instanceof RangeError) {
        const most = `${Math.round(this.settings.mostBytes / 1e4) / 100} MB`;
        const advice = "Keep the data in a file, and pass its name and hash.";
        const message = `${label} is over the limit of ${most} a value. ${advice}`;
        throw new StepwellError("limit", message, { retryable: false });
      }
      const { path, what } = refusalFor(error);
      throw new StepwellError(
        "bad_value",
        `${label}${path.slice(-12).reverse().join("")} is ${what}, which cannot be recorded. ` +
          "Use JSON values, Date, bigint, Map, Set, bytes, URL or Error, or list its class in the setting types.",
        { retryable: false },
      );
    }
  }

  #pack(value: unknown): Packed {
    switch (typeof value) {
      case "string": {
        this.#count(value.length + 3);
        const text = this.#errorDepth > 0 ? this.settings.scrub(value) : value;
        return text.length < LONG ? text : { $: "text", v: this.splitter.splitText(text) };
      }
      case "number":
        if (!Number.isFinite(value)) throw new Refusal(String(value));
        this.#count(`${value}`.length + 1);
        return Object.is(value, -0) ? this.#tagged("-0") : value;
      case "boolean":
        this.#count(6);
        return value;
      case "undefined":
        return this.#tagged("undefined");
      case "bigint":
        this.#count(`${value}`.length);
        return this.#tagged("bigint", `${value}`);
      case "object": {
        this.#count(value === null ? 5 : 3);
        if (value === null) return null;
        if (this.#within.includes(value)) throw new Refusal("a reference to a value that contains it");
        if (this.#within.push(value) > DEEPEST) throw new Refusal(`nested over ${DEEPEST} deep`);
        const packed = this.#packObject(value);
        this.#within.pop();
        return packed;
      }
      default:
        throw new Refusal(`a ${typeof value}`);
    }
  }

  #part(item: unknown, key: string | number): Packed {
    try {
      return this.#pack(item);
    } catch (error) {
      if (error instanceof Refusal) error.path.push(typeof key === "number" ? `[${key}]` : `.${key}`);
      throw error;
    }
  }

  #items(items: Iterable<unknown>): Packed[] {
    const packed: Packed[] = [];
    for (const item of items) packed.push(this.#part(item, packed.length));
    return packed;
  }

  #packObject(value: object): Packed {
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Array.prototype) return this.#items(value as unknown[]);
    if (prototype === null) return this.#tagged("bare", this.#packFields(value));
    if (Object.getPrototypeOf(prototype) === null) return this.#packFields(value);
    if (value instanceof UnlistedInstance) return this.#tagged("class", [value.typeName, this.#pack(value.encoded)]);
    const codec = this.settings.classes.codecOf(value);
    if (codec) return this.#tagged("class", [codec.name, this.#pack(codec.encode(value))]);
    if (value instanceof Error || types.isNativeError(value)) return this.#packError(value);
    // By name, since a test runner may give the same class from another realm.
    const name: unknown = prototype.constructor?.name;
    const isPlain = this.takesSubclasses || /^(Array|Date|Map|Set|Uint8Array|Buffer|FastBuffer)$/.test(String(name));
    const packed = isPlain ? this.#packBuiltIn(value) : undefined;
    if (packed !== undefined) return packed;
    throw new Refusal(value instanceof Promise ? "a promise (await it first)" : `a ${name} object`);
  }

  #packBuiltIn(value: object): Packed | undefined {
    if (Array.isArray(value)) return this.#items(value);
    if (types.isDate(value)) {
      this.#count(13);
      return this.#tagged("date", Number.isNaN(value.getTime()) ? null : value.getTime());
    }
    if (types.isMap(value)) return this.#tagged("map", this.#items(value));
    if (types.isSet(value)) return this.#tagged("set", this.#items(value));
    if (!types.isUint8Array(value)) return undefined;
    this.#count(value.length);
    const packed =
      value.length < LONG
        ? this.#tagged("base64", Buffer.from(value).toString("base64"))
        : this.#tagged("bytes", this.splitter.splitBytes(value));
    return Buffer.isBuffer(value) ? { ...packed, as: "Buffer" } : packed;
  }

  #packFields(value: object): Packed {
    const source = value as Record<string, unknown>;
    const keys = Object.keys(source);
    if (Object.hasOwn(source, "$") || Object.hasOwn(source, "__proto__"))
      return this.#tagged(
        "object",
        keys.map((key) => [key, this.#field(source, key)]),
      );
    const object: Record<string, Packed> = {};
    for (const key of keys) object[key] = this.#field(source, key);
    return object;
  }

  /** An HTTP client's error often holds the request, headers and all. */
  #field(source: object, key: string): Packed {
    this.#count(key.length + 3);
    const value = (source as Record<string, unknown>)[key];
    const isSecret = this.#errorDepth > 0 && typeof value === "string" && isCredentialName(key);
    return this.#part(isSecret ? "[redacted]" : value, key);
  }

  /** A field that cannot be recorded, such as a socket, is left out: it must not hide the error itself. */
  #packError(error: Error): Packed {
    const fields: Packed[] = [];
    const [depth, errorDepth] = [this.#within.length, this.#errorDepth];
    for (const key of fieldNamesOf(error)) {
      const room = this.#room;
      const allowed = Math.min(room, LARGEST_ERROR_FIELD);
      this.#room = allowed;
      this.#errorDepth = errorDepth + 1;
      try {
        fields.push([key, this.#field(error, key)]);
        this.#room = room - (allowed - this.#room);
      } catch {
        this.#room = room;
        this.#within.length = depth;
      }
    }
    this.#errorDepth = errorDepth;
    const packed = this.#tagged("error", [errorClassOf(error, this.settings.classes), fields]);
    if (typeof error.stack !== "string") return packed;
    const stack = this.settings.scrub(error.stack).slice(0, LONGEST_STACK);
    this.#count(stack.length);
    return { ...packed, as: stack };
  }

  #tagged(tag: string, v?: Packed): Record<string, Packed> {
    this.#count(tag.length + 10);
    return v === undefined ? { $: tag } : { $: tag, v };
  }

  #count(size: number): void {
    this.#room -= size;
    if (this.#room < 0) throw new TooLarge();
  }
}

/** A getter or an `encode` may throw. */
function refusalFor(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(`a value whose reading failed (${messageOf(error)})`);
}

/** Mends what the libraries expect of Node and Node 20 lacks. Only the reading process imports this. */
import { TextDecoder as StandardDecoder } from "@exodus/bytes/encoding.js";

const NodeDecoder = TextDecoder;

// Node 20 takes the euro sign and the curly quotes of Windows-1252 for control characters.
globalThis.TextDecoder = new Proxy(NodeDecoder, {
  construct: (_, [label = "utf-8", options]) =>
    new (/^utf-/i.test(label) ? NodeDecoder : StandardDecoder)(label, options),
});

// PDF.js copies a font with it.
if (!("transferToFixedLength" in ArrayBuffer.prototype))
  Object.defineProperty(ArrayBuffer.prototype, "transferToFixedLength", {
    value(this: ArrayBuffer, length = this.byteLength) {
      const copy = new Uint8Array(length);
      copy.set(new Uint8Array(this, 0, Math.min(length, this.byteLength)));
      return copy.buffer;
    },
  });

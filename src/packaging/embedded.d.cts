export declare const embedded: {
  /** A CommonJS script: `documents/readers/main.ts` with all that it imports. */
  documentReader(): string;
  /** The fonts of the PDF writer by their names, each compressed with Brotli and in base64. */
  fonts(): Record<string, string>;
  /** A CommonJS script: `store/thread.ts` with all that it imports. Its `workerData` is `ownLocation()`. */
  storeThread(): string;
  /** The text of each of Studio's files, by its path. */
  studio(): Record<string, string>;
};

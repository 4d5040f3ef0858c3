/**
 * The package's files that are not modules. The build writes them as JSON, which a bundler takes along as it does
 * the code. A path to a file would lead nowhere from inside a bundle. Each is loaded on first use.
 */
exports.embedded = {
  documentReader: () => require("../../dist/embedded/document-reader.json"),
  fonts: () => require("../../dist/embedded/fonts.json"),
  storeThread: () => require("../../dist/embedded/store-thread.json"),
  studio: () => require("../../dist/embedded/studio.json"),
};

/**
 * The libraries that are loaded on first use, and without an `await`.
 *
 * This file is CommonJS for the sake of users' bundlers. They follow a plain `require` with a literal name, and keep
 * it lazy. They do not follow one that `createRequire` made, so its library would be missing from the bundle.
 */
exports.libraries = {
  acorn: () => require("acorn"),
  ajv: () => require("ajv/dist/2020.js").default,
  ajvFormats: () => require("ajv-formats").default,
  compromise: () => require("compromise/two"),
  crossSpawn: () => require("cross-spawn"),
  diff: () => require("diff"),
  encodings: () => require("@exodus/bytes/encoding.js"),
  getTsconfig: () => require("get-tsconfig"),
  manifest: () => require("../../package.json"),
  openTelemetry: () => require("@opentelemetry/api"),
  // Its ES module needs `import.meta`, which a CommonJS bundle lacks.
  tinyglobby: () => require("tinyglobby"),
  yaml: () => require("yaml"),
  zodCore: () => require("zod/v4/core"),
  zodToJsonSchema: () => require("zod-to-json-schema"),
};

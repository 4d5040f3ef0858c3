// Builds Studio into plain files, with the licences of the libraries that are bundled into them.
import { join } from "node:path";
import { build, defaultClientConditions } from "vite";

export async function buildStudio(root) {
  await build({
    configFile: false,
    envDir: false,
    root: join(root, "src/studio"),
    base: "./",
    logLevel: "warn",
    resolve: {
      alias: { "stepwell/client": join(root, "src/client.ts") },
      // The browser's variant of Markdown's entity decoder goes through innerHTML. The worker's has a table.
      conditions: ["worker", ...defaultClientConditions],
    },
    build: {
      outDir: join(root, "dist/studio"),
      emptyOutDir: true,
      target: ["chrome123", "firefox120", "safari17.5"],
      assetsInlineLimit: 0,
      modulePreload: false,
      reportCompressedSize: false,
      license: { fileName: "licenses.md" },
    },
  });
}

import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const src = fileURLToPath(new URL("./src", import.meta.url));
const onBothDatabases = ["test/{store,engine}/**/*.test.ts", "test/**/*.both.test.ts"];
const shared = {
  resolve: {
    alias: [
      { find: /^stepwell$/, replacement: `${src}/index.ts` },
      { find: /^stepwell\/(\w+)$/, replacement: `${src}/$1.ts` },
    ],
  },
};
const common = { testTimeout: 60_000, hookTimeout: 60_000, setupFiles: ["test/support/setup.ts"], isolate: false };

export default defineConfig({
  test: {
    globalSetup: ["test/support/build.mjs"],
    maxWorkers: 3,
    projects: [
      { ...shared, test: { ...common, name: "sqlite", include: ["{test,examples}/**/*.test.ts"] } },
      {
        ...shared,
        test: {
          ...common,
          name: "postgres",
          include: onBothDatabases,
          globalSetup: ["test/support/postgres-setup.mjs"],
        },
      },
    ],
  },
});

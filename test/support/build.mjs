// Tests that start processes use the built package.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export default function build() {
  execFileSync(process.execPath, [fileURLToPath(new URL("../../scripts/build.mjs", import.meta.url))], {
    stdio: "inherit",
  });
}

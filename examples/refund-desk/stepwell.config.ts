import { defineConfig } from "stepwell";

export default defineConfig({
  groups: { finance: ["fin-1", "fin-2"], managers: ["manager-1"] },
});

// A worker that says when its steps begin: node worker.mjs DB
import { ask, open, step, workflow } from "../dist/index.js";

export const now = () => performance.timeOrigin + performance.now();
const tell = () => void process.send(now());

export const gated = workflow("gated", async () => step("after", tell, { input: await ask("Go?") }));
export const held = workflow("held", () => step("held", () => new Promise(tell)));

if (process.send && process.argv[1] === import.meta.filename)
  await open({ db: process.argv[2], workflows: [gated, held] });

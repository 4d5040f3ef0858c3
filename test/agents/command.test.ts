import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { cli } from "../support/processes.js";
import { calling } from "./support.js";

const CONFIG = `import { appendFileSync } from "node:fs";
import { defineConfig, defineTool, fileTools } from "stepwell";
const send = defineTool({ name: "send", description: "Sends.", input: { type: "object" }, once: true, approval: true,
  run: ({ text }) => appendFileSync("sent.txt", text) });
export default defineConfig({
  models: { "compatible/test": { price: { input: 1000, output: 1000 } } },
  profiles: { clerk: { instructions: "You are a clerk.", tools: [send, ...fileTools({ read: ["notes"] })] } },
});`;

const FLOW = `import { agent, workflow } from "stepwell";
export default workflow("job", { budget: { cost: 0.2 } }, () => agent("clerk", { profile: "clerk", prompt: "Send the note." }));`;

test("from the command, an agent's tool call and its budget are approved, and show has the whole story", async () => {
  const usage = { input: 90, output: 10 };
  const replies = [calling("read_file", { path: "notes/a.md" }), calling("send", { text: "Hello" }), { text: "Sent." }];
  const { env } = await modelServer(replies.map((reply) => ({ ...reply, usage })));
  const cwd = tempDir({ "stepwell.config.ts": CONFIG, "workflows/job.ts": FLOW, "notes/a.md": "Hello" });
  const stepwell = (...args) => cli(args, { cwd, env });
  const [first] = (await stepwell("run", "job", "--id", "one", "--json")).json.reviews;
  expect(first).toMatchObject({ kind: "tool", input: { text: "Hello" } });
  const [second] = (await stepwell("approve", first.review_id, "--json")).json.reviews;
  expect(second.kind).toBe("budget");
  expect((await stepwell("approve", second.review_id, "--json")).json.output).toBe("Sent.");
  expect(readFileSync(join(cwd, "sent.txt"), "utf8")).toBe("Hello");
  const { stdout } = await stepwell("show", "one");
  expect(stdout).toMatch(/turn:1.*read_file:1\.1.*turn:2.*approve send:2\.1.*send:2\.1.*turn:3/s);
  expect((await stepwell("show", "one", "clerk/turn:1")).stdout).toMatch(/You are a clerk\..*Send the note\./s);
});

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "stepwell/client";
import { expect, test } from "vitest";
import { startStepwell, stepwell } from "../cli/support.js";
import { newDb } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { BUILT, startCli, startNode } from "../support/processes.js";
import { approve, newServer, onPort, until } from "./support.js";

const files = {
  "workflows/slow.js": `import { ask, step, workflow } from "stepwell";
    export default workflow("slow", async () => {
      const { by } = await ask("Go?");
      // It ends only when its process is told to stop, and so shows that a step at work is given time.
      await step("last", () => new Promise((resolve) => { process.once("SIGTERM", () => setTimeout(resolve, 50)); console.log("at work"); }));
      return by;
    });`,
  "workflows/feedback.json": JSON.stringify({
    workflow_id: "feedback_safe_summary",
    steps: [
      { step_id: "redact", tool_name: "pii_redact", tool_args: { text: "{{input.feedback}}" } },
      { step_id: "summarize", tool_name: "summarize", tool_args: { text: "{{steps.redact.output.redacted_text}}" } },
    ],
    policies: ["privacy_strict"],
  }),
};

test("a client's stream is unbroken when its server is killed and started again, and a stop lets a step finish", async () => {
  const [cwd, db] = [tempDir(files), await newDb()];
  const first = startCli(["serve", "--port", "0", "--db", db], { cwd });
  const [, url] = await first.until(/API +(http:\S+)\n/);
  const kept = join(cwd, ".stepwell/token");
  const token = readFileSync(kept, "utf8").trim();
  if (process.platform !== "win32") expect(statSync(kept).mode & 0o777).toBe(0o600);
  expect((await fetch(`${url}/v1/runs`)).status).toBe(401);
  const client = createClient({ url, token });
  const { run_id: id } = await client.start("slow");
  const stream = client.follow(id);
  const events = await until(stream, ({ type }) => type === "workflow_waiting");
  await first.kill();

  const second = startCli(["serve", "--port", new URL(url).port, "--db", db, "--json"], {
    cwd,
    env: { STEPWELL_MODEL: "offline" },
  });
  expect(JSON.parse((await second.until(/^\{.*\}$/m))[0])).toMatchObject({
    url,
    token,
    workflows: ["feedback_safe_summary", "slow"],
  });
  await client.answer(events.find(({ review_id }) => review_id).review_id, approve);
  events.push(...(await until(stream, ({ type, step }) => type === "step_started" && step === "last")));
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  const envelope = await client.orchestrate("feedback_safe_summary", { feedback: "Contact me at john@example.com" });
  expect(envelope).toMatchObject({ ok: true, verified: true, result: { summary: expect.stringContaining("EMAIL") } });

  await stream.return();
  if (process.platform === "win32") return;
  await client.changes().next();
  expect((await second.kill("SIGTERM")).code).toBe(0);
  const { json } = await stepwell(["show", id, "--db", db, "--json"], { cwd });
  expect(json.steps.at(-1)).toMatchObject({ name: "last", status: "completed" });
});

test("serve shows its token in a terminal, and tells a log only where it is kept", async () => {
  const cwd = tempDir();
  const printed = async (terminal) => {
    const serving = startStepwell(["serve", "--port", "0"], { cwd, terminal });
    await serving.until(/Token .*\n/);
    serving.signal();
    const { stdout, stderr } = await serving.done;
    return stdout + stderr;
  };
  const [log, screen] = [await printed(false), await printed(true)];
  const token = readFileSync(join(cwd, ".stepwell/token"), "utf8").trim();
  expect(log).not.toContain(token);
  expect(log).toMatch(/Token +in .*\.stepwell.token\n/);
  expect(screen).toContain(`/#token=${token}`);
});

test("serve refuses to be open to others, and says what to do when its port is taken", async () => {
  const { port } = new URL(await onPort((await newServer()).handler));
  const cwd = tempDir();
  const refusals = [
    [["--no-auth", "--host", "0.0.0.0"], "only for loopback"],
    [["--no-auth", "--public-url", "https://flows.example"], "only for loopback"],
    [["--public-url", "flows.example"], "URL"],
    [["--port", port], "choose another with --port"],
    [["--port", "70000"], "--port"],
  ];
  for (const [flags, reason] of refusals)
    expect(await stepwell(["serve", ...flags], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(reason),
    });
});

test("the built handler serves Studio's files to anyone, under a policy that keeps the page to itself", async () => {
  const script = `import { open } from "${BUILT}";
    import { createHandler } from "${new URL("server.js", BUILT)}";
    const engine = await open({ db: ":memory:" });
    const get = (path) => createHandler(engine, { basePath: "/flows" })(new Request(new URL(path, "http://localhost/flows/")));
    const page = await get("?utm=mail");
    const code = await get(/src="([^"]+)"/.exec(await page.text())[1]);
    console.log(JSON.stringify([page, code].map(({ status, headers }) => ({ status, ...Object.fromEntries(headers) }))));
    await engine.close();`;
  const { stdout, stderr } = await startNode(["--input-type=module", "-e", script], { cwd: tempDir() }).done;
  expect(stdout, stderr).not.toBe("");
  expect(JSON.parse(stdout)).toMatchObject([
    { status: 200, "content-security-policy": expect.stringContaining("default-src 'none'; script-src 'self';") },
    { status: 200, "content-type": expect.stringContaining("javascript"), "x-content-type-options": "nosniff" },
  ]);
});

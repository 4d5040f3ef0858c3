import fc from "fast-check";
import { expect, test } from "vitest";
import { A, B, bench, C, contract, echo, jobOf, out, PLAIN } from "./support.js";

const RUNS = Number(process.env.STEPWELL_TEST_RUNS ?? 4);
const SEED = Number(process.env.STEPWELL_TEST_SEED ?? 7);
const STAGES = [A, B, C];

/** The first stage reads a file that the last one rewrites. */
const TERMS = "references/terms.md";
const OUTPUTS = `\n\n## Outputs\n\n- \`output/output.md\`\n- \`../../${TERMS}\`\n`;
const rewriting = (request) =>
  jobOf(request) === "draft"
    ? [out(C), TERMS].map((path) => `<file path="${path}">\n${echo(request)}</file>`).join("\n")
    : echo(request);

/** The first stage reads a log that the other two add to. */
const LOG = "references/log.md";
const APPENDS = `\n\n## Outputs\n\n- \`output/output.md\`\n- \`../../${LOG}\` (append)\n`;
const appending = (request) => {
  const stage = { outline: B, draft: C }[jobOf(request)];
  return stage
    ? [out(stage), LOG].map((path) => `<file path="${path}">\n${echo(request)}</file>`).join("\n")
    : echo(request);
};

const KINDS = {
  appending: () =>
    bench(
      { ...PLAIN, [contract(B)]: `JOB outline${APPENDS}`, [contract(C)]: `JOB draft${APPENDS}`, [LOG]: "Old.\n" },
      appending,
    ),
  echoing: () => bench(),
  constant: () => bench(PLAIN, "Always this."),
  rewriting: () => bench({ ...PLAIN, [contract(C)]: `JOB draft${OUTPUTS}`, [TERMS]: "Terms." }, rewriting),
};

const stateOf = async ({ stages }, stage) => (await stages()).find(({ name }) => name === stage);
const dueIn = async ({ stages }, passed) => (await stages()).find(({ state }) => !passed.includes(state));

/** What a writer does that must call no model. */
const QUIET = {
  edit: async (at, stage, number) =>
    (await stateOf(at, stage)).skipped || at.write({ [out(stage)]: `edit ${stage} ${number}` }),
  delete: ({ read, remove }, stage) => read(out(stage)) === undefined || remove(out(stage)),
  contract: ({ read, write }, stage, number) =>
    write({ [contract(stage)]: read(contract(stage)).replace(/^(JOB \w+).*/, `$1 ${number}`) }),
  terms: ({ write }, _stage, number) => write({ [TERMS]: `Terms ${number}` }),
  reference: ({ write }, _stage, number) => write({ "references/rule.md": `Rule ${number}` }),
  log: ({ read, write }, _stage, number) => read(LOG) && write({ [LOG]: `${read(LOG)}Mine ${number}\n` }),
  sync: ({ ws }) => ws.sync(),
  reset: ({ ws }, stage) => ws.reset({ from: stage }),
  skip: ({ ws }, stage) => ws.skip(stage),
};

/** What may run one stage. */
const PAID = {
  next: (at) => advance(at, { redo: true }, ["done", "review"]),
  keep: (at) => advance(at, { keep: true }, ["done", "review", "stale"]),
  again: async (at, stage) => (await dueIn(at, ["done", "review"])) || at.ws.next({ stage, redo: true }),
  async back(at, _stage, number) {
    if (await dueIn(at, ["done", "review"])) return;
    const [gate] = (await at.engine.wait(await at.ws.start())).reviews;
    if (gate?.kind === "gate") await at.answer(gate, { action: "reject", feedback: `More ${number}` });
  },
};

async function advance(at, options, passed) {
  const due = await dueIn(at, passed);
  const { ran } = await at.ws.next(options);
  if (due?.state === "pending" && ran.includes(due.name)) expect(at.read(out(due.name))).toBeTruthy();
  if (due?.state === "pending") expect((await stateOf(at, due.name)).state).toMatch(/review|done|stale/);
}

const act = fc.tuple(
  fc.constantFrom("next", "next", ...Object.keys({ ...QUIET, ...PAID })),
  fc.constantFrom(...STAGES),
  fc.nat(2),
);

test("whatever a writer does, no act pays for two stages, no text is lost, and the job can finish", {
  timeout: 30_000 * RUNS,
}, async () => {
  const acts = fc.array(act, { minLength: 8, maxLength: 14 });
  const property = fc.asyncProperty(acts, fc.constantFrom(...Object.values(KINDS)), async (list, make) => {
    const at = await make();
    const { ws, engine, read, server } = at;
    const seen = new Set();
    for (const [what, stage, number] of list) {
      const calls = server.requests.length;
      if (["reset", "skip", "next", "keep"].includes(what) || (what === "sync" && (await at.runId())))
        for (const one of STAGES) seen.add(read(out(one)) ?? "");
      await (QUIET[what] ?? PAID[what])(at, stage, number);
      expect(server.requests.length - calls).toBeLessThanOrEqual(what in PAID ? 1 : 0);
    }
    expect((await ws.runAll({ redo: true })).run.status).toBe("completed");
    for (const { name, state, skipped } of await at.stages())
      expect([state, read(out(name)) === undefined]).toEqual(["done", skipped]);
    const journal = JSON.stringify(await engine.events(await at.runId()));
    const onDisk = STAGES.map((stage) => read(out(stage)));
    for (const text of seen) if (!onDisk.includes(text)) expect(journal).toContain(text);
    if (read(LOG)) {
      const entries = (await at.stages()).slice(1).filter(({ from }) => from.length > 0).length;
      const own = list.flatMap(([what, , number]) => (what === "log" ? `Mine ${number}` : []));
      const lines = read(LOG).trimEnd().split("\n");
      expect(lines.filter((line) => !/^(outline|draft) /.test(line))).toEqual(["Old.", ...own]);
      expect(lines).toHaveLength(1 + own.length + entries);
    }
    await engine.close();
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });
});

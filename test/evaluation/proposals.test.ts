// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are the source of workflows
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { agent, ask, evaluationOf, exportCorrections, insightsOf, propose, review, workflow } from "stepwell";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { rewriteLiteral } from "../../src/evaluation/insights/literals.js";
import { startProposal } from "../../src/evaluation/insights/propose.js";
import { newDb } from "../support/engines.js";
import { tempDir } from "../support/files.js";
import { placesOf } from "../support/sql.js";
import { edit, reply } from "../support/steps.js";
import { project, source } from "./project.js";
import { bad, desk, good, notes, writer } from "./support.js";

const isDrafting = ({ text }) => text.includes("People keep making");
const topicOf = (text) => /(\d+)\D*$/.exec(text)?.[1];
const topicsIn = (requests, pattern) =>
  new Set(requests.flatMap(({ text }) => [...text.matchAll(pattern)].map(([, topic]) => topic)));

/** It writes well only when told to do so clearly, and proposes this change to the first file that it is shown. */
const proposing = (change) => (request) => {
  if (!isDrafting(request)) return (/clearly/.test(request.text) ? good : bad)(topicOf(request.text));
  const [, path] = /"files": \{\s*"(.*?)"/.exec(request.text);
  return { json: { path, reason: "Less jargon.", ...change } };
};

test("a proposal for code is drafted from some corrections, tried on others, and written only once it is approved", async () => {
  const files = { "notes.js": source("`Write. The topic is ${topic}`") };
  const { cwd, json, past, server, text } = await project(
    files,
    proposing({ find: "Write.", replace: "Write `clearly`." }),
  );
  const read = () => readFileSync(join(cwd, "notes.js"), "utf8");
  await past("notes.js", 1);
  expect((await json("insights", "notes.js", "--propose")).error.message).toContain("too few corrections");
  await json("prune", "--older-than", "0");
  await past("notes.js", 10);
  expect((await text("insights", "notes.js")).stdout).toMatch(
    /gate +10 of 10 .*in 10 runs: "rambling synergistic" becomes "clear"/s,
  );

  const [{ input, review_id: id }] = (await json("insights", "notes.js", "--propose")).reviews;
  expect(input).toMatchObject({ path: "notes.js", evaluation: { verdict: "better" } });
  expect(input.diff).toContain("+  const draft");
  const seen = topicsIn(server.requests.filter(isDrafting), /(?:note on|topic is) (\d+)/g);
  const tried = topicsIn(
    server.requests.filter((request) => !isDrafting(request)),
    /topic is (\d+)/g,
  );
  expect([seen.size, tried.size, new Set([...seen, ...tried]).size]).toEqual([2, 8, 10]);
  expect([read(), server.requests.length]).toEqual([files["notes.js"], 17]);

  expect((await json("insights", "notes.js", "--propose")).reviews[0].review_id).toBe(id);
  expect((await json("approve", id)).output.applied).toBe(true);
  expect([read(), server.requests.length]).toEqual([source("`Write \\`clearly\\`. The topic is ${topic}`"), 17]);
});

test.each([
  ["changes nothing", "Write it clearly.", "unclear", 0],
  ["undoes it", "Write.", "worse", 8],
])(
  "a proposal gets no credit for a change that was made before it, where it %s",
  async (_, replace, verdict, worse) => {
    const { engine, past } = await desk(proposing({ find: "Write clearly.", replace }));
    await past(notes("Write."), 10);
    const { evaluation } = (await propose(engine, notes("Write clearly."), {})).output;
    expect(evaluation).toMatchObject({ verdict, summary: expect.stringContaining("(control: 8 and 0)") });
    const { cases } = (await evaluationOf(engine, evaluation.eval_id)).result;
    expect(cases.filter(({ isWorse }) => isWorse)).toHaveLength(worse);
  },
);

test("a proposal for a step that people edit is also tried on the runs in which they approved it as it was", async () => {
  const wf = workflow("notes", async (topic) =>
    ask("Send?", { name: "gate", input: await agent("draft", { prompt: "Write.", input: topic }) }),
  );
  const swapping = (request) => (topicOf(request.text) % 2 ? good : bad)(topicOf(request.text));
  const { engine } = await desk((request) =>
    isDrafting(request)
      ? proposing({ find: "Write.", replace: "Swap." })(request)
      : (/Swap/.test(request.text) ? swapping : writer)(request),
  );
  for (let topic = 1; topic <= 20; topic++) {
    const run = await engine.run(wf, topic);
    await reply(engine, topic % 2 ? await edit(engine, run, "draft", good(topic)) : run);
  }
  expect((await insightsOf(engine, wf, { stage: "draft" })).stages).toMatchObject([{ edited: 10, jobs: 20 }]);
  // The gate of an edited run shows the person's own text, which is no result of the model's.
  expect((await propose(engine, wf, {})).output.evaluation).toMatchObject({
    verdict: "worse",
    summary: expect.stringContaining("Of 10 accepted results, 0 stay the same"),
  });
});

test("a prompt that is no one string of the source is tried all the same, and given as text to paste", async () => {
  const files = { "notes.js": source('["Write", "it."].join(" ")') };
  const { text, past } = await project(files, proposing({ find: "", replace: "Do it clearly." }));
  await past("notes.js", 3);
  expect((await text("insights", "notes.js", "--propose")).stdout).toMatch(
    /1 are fixed.*no file is changed.*replace:\n {2}Write it\.\nwith:\n {2}Write it\. Do it clearly\./s,
  );
});

test("a spec's edited step leads to a proposal for its prompt", async () => {
  const spec = `workflow_id: notes
steps:
  - step_id: draft # The only one.
    tool_name: agent
    tool_args:
      prompt: |
        Write.
        Be brief.
      input: "{{input.topic}}"
`;
  const { cwd, json } = await project(
    { "notes.yaml": spec },
    proposing({ find: "Write.", replace: "Write.\nDo it clearly." }),
  );
  for (const topic of [1, 2, 3]) {
    const run = await json("run", "notes.yaml", "--input", JSON.stringify({ topic }));
    await json("edit", run.run_id, "draft", "--text", good(topic));
  }
  const [{ input, review_id: id }] = (await json("insights", "notes.yaml", "--propose")).reviews;
  expect(input.evaluation.summary).toContain("Of 1 corrected results, 1 are fixed");
  await json("approve", id);
  expect(readFileSync(join(cwd, "notes.yaml"), "utf8")).toBe(spec.replace("Write.", "Write.\n        Do it clearly."));
});

test("a workspace's proposal is tried on other jobs with its file left as it is, and its corrections are exported", async () => {
  const [contract, output] = ["stages/01_draft/CONTEXT.md", "stages/01_draft/output/output.md"];
  const script = proposing({ path: contract, find: "Write.", replace: "Write clearly." });
  const { cwd, json, server, write } = await project({ [contract]: "Write.\n" }, (request) =>
    script(
      isDrafting(request) ? request : { text: `${/clearly/.exec(request.text)} ${/topic (\d)/.exec(request.text)[1]}` },
    ),
  );
  for (const topic of [1, 2, 3]) {
    await json("next", "--job", `j${topic}`, "--input", `topic ${topic}`);
    write({ [`jobs/j${topic}/${output}`]: good(topic) });
    await json("next", "--job", `j${topic}`);
  }
  server.requests.length = 0;
  const [{ input, review_id: id }] = (await json("insights", "--propose")).reviews;
  expect(input.evaluation.summary).toContain("Of 1 corrected results, 1 are fixed and 0 closer (control: 0 and 0)");
  expect([...topicsIn(server.requests.filter(isDrafting), /note on (\d)/g)]).toEqual(["1", "2"]);
  expect(readFileSync(join(cwd, contract), "utf8")).toBe("Write.\n");

  await json("export", "--corrections", "--to", "all.jsonl");
  const [first] = readFileSync(join(cwd, "all.jsonl"), "utf8").split("\n");
  expect(JSON.parse(first)).toMatchObject({
    ...{ name: "01_draft", gave: expect.stringContaining(bad(1)), accepted: expect.stringContaining(good(1)) },
    sent: { prompt: expect.stringContaining("topic 1"), model: "compatible/test" },
  });

  await json("reject", id);
  write({ [contract]: "Write. Do it clearly.\n" });
  const [again] = (await json("insights", "--propose")).reviews;
  expect(again.input.evaluation.summary).toContain("1 are fixed and 0 closer (control: 1 and 0)");
});

test("the policies of the corrected runs hold for the model that drafts", async () => {
  const wf = workflow("notes", { policies: ["privacy_mask"] }, async (topic) =>
    review("Ready?", await agent("draft", { prompt: "Write.", input: topic })),
  );
  const { engine, past, sent } = await desk(proposing({ find: "", replace: "Name the reader." }));
  await past(wf, 2, (topic) => () => ({
    action: "approve",
    value: `${good(topic)} Ask Mrs Helen Carter, at ann@example.com`,
  }));
  const { output } = await engine.wait(await startProposal(engine, wf, {}));
  expect(output.evaluation.summary).toContain("too few corrections");
  expect(sent()).toEqual([expect.stringContaining("synergistic")]);
  expect(sent()[0]).not.toMatch(/ann ?@|carter/i);
});

test("insights count a typed field's corrections and rejections, and the export names the call that made each result", async () => {
  const wf = workflow("triage", async (topic) => {
    const kind = await agent("sort", { prompt: "Sort.", input: topic });
    await agent("title", { prompt: "Title." });
    return review("Right?", { kind }, { name: "gate" });
  });
  const { engine, past } = await desk(({ text }) => (text.includes("Sort") ? "idea" : "A title"));
  const runs = await past(
    wf,
    3,
    (topic) => () =>
      topic === 3
        ? { action: "reject", feedback: "No." }
        : { action: "approve", value: { kind: "bug" }, feedback: "It fails." },
  );
  await engine.wait((await engine.fork(runs[0].id)).id);
  const { stages, recurring } = await insightsOf(engine, wf);
  expect(stages).toMatchObject([{ name: "gate", jobs: 3, edited: 2, sent_back: 3 }]);
  const runsSince = async (since) => (await insightsOf(engine, wf, { since })).jobs;
  expect([await runsSince("1d"), await runsSince("2999-01-01")]).toEqual([3, 0]);
  expect(recurring[0]).toMatchObject({ description: 'the field "kind" goes from "idea" to "bug"', jobs: 2 });
  expect(recurring.filter(({ kind }) => kind === "field")).toHaveLength(1);
  const { bytes } = await exportCorrections(engine, wf, { runs: [runs[0].id] });
  expect(JSON.parse(Buffer.from(bytes).toString())).toMatchObject({
    ...{
      run_id: runs[0].id,
      corrected: true,
      gave: { kind: "idea" },
      accepted: { kind: "bug" },
      feedback: ["It fails."],
    },
    sent: { step: "sort", prompt: expect.stringMatching(/^Sort\.\D+1/) },
  });
});

const AWKWARD = 'it\'s "so" `odd` \\ ${process.exit()}\n# key: $& */';

test.each([
  ["a.js", "export default 'Say: old.'; // old"],
  ["a.js", 'export default "S\\u0061y: \\x6fld."'],
  ["a.js", "export default `Say: old.${''}`"],
  ["a.json", '{ "prompt": "Say: old." }'],
  ["a.yaml", "prompt: 'Say: old.' # old\n"],
  ["a.yaml", "prompt: >-\n  Say:\n  old.\nnext: 1\n"],
])("a model's text stays text in %s: %s", async (name, text) => {
  const root = tempDir({ [name]: text });
  const { after } = rewriteLiteral({ root, file: join(root, name) }, "old", AWKWARD);
  const value = name === "a.js" ? new Function(after.replace("export default", "return"))() : parseYaml(after).prompt;
  expect(value).toBe(`Say: ${AWKWARD}.`);
});

test("a prompt is found in an imported file, and not where two strings have it", () => {
  const root = tempDir({
    "a.ts": 'import { P } from "./b.js";\nconst x: Array<string> = ["twice"];',
    "b.ts": 'export const P: string = "once, twice";',
  });
  const source = { root, file: join(root, "a.ts") };
  expect([rewriteLiteral(source, "once", "new")?.path, rewriteLiteral(source, "twice", "new")]).toEqual([
    "b.ts",
    undefined,
  ]);
});

test("deleting the runs that a proposal was drafted from and tried on leaves none of their text", async () => {
  const db = await newDb();
  const { engine, past } = await desk(proposing({ find: "Write.", replace: "Write clearly." }), { db });
  const runs = await past(notes("Write."), 3);
  expect((await propose(engine, notes("Write."), {})).output.evaluation.eval_id).toBeDefined();
  for (const { id } of runs) await engine.delete(id);
  expect(await placesOf(db, "synergistic")).toEqual([]);
});

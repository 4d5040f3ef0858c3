import { appendFileSync, cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toMarkdown } from "stepwell/documents";
import { expect, test } from "vitest";
import { stepwell } from "../../test/cli/support.js";
import { latch } from "../../test/support/engines.js";
import { tempDir } from "../../test/support/files.js";
import { modelServer } from "../../test/support/model-server.js";
import { startCli, startNode } from "../../test/support/processes.js";

/** All 30 are at work at once, so that the kill comes at one known point. */
const SETTINGS = "export default { concurrency: 30 };";

/** It answers each stage from its prompt, and lists the calls that it has answered as `stage pupil`. */
async function scriptedModel() {
  const answered: string[] = [];
  const state = { refuses: "bo", holds: true };
  const allHeld = latch();
  let held = 0;
  const server = await modelServer(({ text }) => {
    const [, stage] = /^# (Notes|Mark|Feedback)$/m.exec(text) as string[];
    const [, pupil] = /Pupil: (\w+)/.exec(text) as string[];
    if (stage === "Mark" && pupil === state.refuses) return { status: 400, message: "The model cannot read this." };
    if (stage === "Feedback" && state.holds) {
      if (++held === 29) allHeld.open();
      return latch();
    }
    answered.push(`${stage} ${pupil}`);
    // The new rubric is kinder to the essays that count cars.
    const evidence = text.includes("A count of one's own") && text.includes("412 cars") ? 9 : 5;
    if (stage === "Mark") return { json: { argument: 6, evidence, total: 6 + evidence } };
    return stage === "Notes" ? `Pupil: ${pupil}. Takes a position.` : `You have ${/"total": ?(\d+)/.exec(text)?.[1]}.`;
  });
  return { ...server, state, allHeld, newCalls: () => answered.splice(0) };
}

const callsOf = (stage: string, calls: string[]) => new Set(calls.filter((call) => call.startsWith(stage))).size;

test("30 essays become a workbook of marks, through a kill, a failure, an edit and a new rubric, with no call repeated", async () => {
  const cwd = tempDir({ "stepwell.config.mjs": SETTINGS });
  cpSync(import.meta.dirname, cwd, { recursive: true, filter: (path) => !/[\\/](\.stepwell|jobs|essays)$/.test(path) });
  await startNode([join(import.meta.dirname, "write-essays.mjs"), join(cwd, "essays")]).done;
  const model = await scriptedModel();
  const call = (...args: string[]) => stepwell([...args, "--json"], { cwd, env: model.env });
  const RUN = ["run", ".", "--each", "essays", "--all"];
  await call("trust", ".");

  // It is killed with every mark made but Bo's, which has failed, and all feedback under way.
  const first = startCli(RUN, { cwd, env: model.env });
  await Promise.all([model.allHeld, first.until(/✗ bo/)]);
  await first.kill("SIGKILL");
  const before = model.newCalls();
  expect([callsOf("Notes", before), callsOf("Mark", before), before.length]).toEqual([30, 29, 59]);

  Object.assign(model.state, { refuses: "", holds: false });
  expect((await call(...RUN)).code).toBe(0);
  const after = model.newCalls();
  expect([callsOf("Feedback", after), after.filter((one) => !one.startsWith("Feedback"))]).toEqual([30, ["Mark bo"]]);
  expect(after).toHaveLength(31);

  const mark = join(cwd, "jobs/essays/ann/stages/02_mark/output/mark.json");
  const mine = '{ "argument": 10, "evidence": 7, "total": 17 }';
  writeFileSync(mark, mine);
  appendFileSync(join(cwd, "references/rubric.md"), "\nA count of one's own is the best evidence.\n");
  const jobs = (await call("jobs", "--batch", "essays")).json;
  expect(jobs.map(({ stage, state }) => `${stage} ${state}`)).toEqual(Array(30).fill("02_mark stale"));
  expect((await call("next", "--batch", "essays", "--redo", "--dry-run")).json.calls).toBe(30);

  // Without --redo, Ann's mark stays the teacher's.
  expect((await call("next", "--batch", "essays")).code).toBe(2);
  const marked = model.newCalls();
  expect([callsOf("Mark", marked), marked.length, readFileSync(mark, "utf8")]).toEqual([29, 29, mine]);

  // Feedback is written again only where the mark has moved: for Ann, and for the 12 who counted cars.
  expect((await call("next", "--batch", "essays", "--keep", "--dry-run")).json.calls).toBe(0);
  await call("next", "--job", "essays/ann", "--keep", "--stage", "mark");
  expect((await call(...RUN)).code).toBe(0);
  const rewritten = model.newCalls();
  expect([callsOf("Feedback", rewritten), rewritten.length]).toEqual([13, 13]);

  await call("export", "--batch", "essays", "--to", "marks.xlsx");
  const table = await toMarkdown(readFileSync(join(cwd, "marks.xlsx")), { name: "marks.xlsx" });
  expect(table.match(/^\| \w+ \| done \|/gm)).toHaveLength(30);
  expect(table).toContain(
    "| item | state | stage | 01_notes | argument | evidence | total | 03_feedback | approved_by |",
  );
  expect(table).toMatch(
    /^\| ann \| done .*\| 10 \| 7 \| 17 \| You have 17\. \| unseen \(01_notes, 03_feedback\); .+ \(02_mark\) \| 02_mark \|/m,
  );
  expect(table).toMatch(/^\| bo \| done .*\| 6 \| 5 \| 11 \| You have 11\. \| unseen \|/m);
}, 300_000);

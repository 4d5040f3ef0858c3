import { chmodSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Workspace } from "stepwell/folders";
import { describe, expect, test } from "vitest";
import { updateWorkspaceRecord } from "../../src/workspaces/state/records.js";
import { latch, newDb, newEngine } from "../support/engines.js";
import { A, ALLOWED, B, bench, contract, declared, jobOf, out, scripted, writing } from "./support.js";

const LOG = "shared/decisions.md";
const OLD = "# Decisions\n\n## May\n- Status: done\n";
const APPENDS = `\`../../${LOG}\` (append, never overwrite)`;
const entry = (number) => `\n## Take ${number}\n- Status: done\n`;
const MINE = "\n## My own\n- Status: done\n";
const logging = (more = {}) => ({ [contract(A)]: declared("a", [], ["`output/a.md`", APPENDS]), [LOG]: OLD, ...more });
const adding = () => writing((_request, take) => ({ "a.md": `A ${take}`, [LOG]: entry(take) }));
const gateOf = ({ run }) => run.reviews.find(({ form }) => form === "stage-gate");

test("a reset takes a version that was brought back out of the shared files", async () => {
  const TERMS = "shared/terms.md";
  const files = { [contract(A)]: declared("a", [], [APPENDS, `\`../../${TERMS}\``]), [LOG]: OLD, [TERMS]: "Old\n" };
  const { ws, read } = await bench(
    files,
    writing((_request, take) => ({ [LOG]: entry(take), [TERMS]: `Terms ${take}\n` })),
  );
  await ws.next();
  await ws.next({ stage: A });
  await ws.revert(A, 1);
  expect([read(LOG), read(TERMS)]).toEqual([OLD + entry(1), "Terms 1\n"]);
  await ws.reset();
  expect([read(LOG), read(TERMS)]).toEqual([OLD, "Old\n"]);
});

describe("an output that is appended to", () => {
  test("is sent to the stage, gains the entry, and the gate shows what was added", async () => {
    const { ws, read, server } = await bench(logging(), adding());
    const { prompt } = await ws.context(A);
    const { input } = gateOf(await ws.next());
    expect([server.requests[0].text, prompt]).toEqual([
      expect.stringContaining(prompt),
      expect.stringContaining("## May"),
    ]);
    expect(read(LOG)).toBe(OLD + entry(1));
    expect(input).toMatchObject({ files: { [LOG]: entry(1) }, appends: [LOG] });
    expect(input.diffs[LOG]).toBe("…\n ## May\n - Status: done\n+\n+## Take 1\n+- Status: done");
  });

  test.each([
    ["the whole file", OLD + entry(1)],
    ["the file with the entry on top", OLD.replace("\n", `\n${entry(1)}`)],
    ["only the title and the entry", `# Decisions\n${entry(1)}`],
  ])("loses and repeats nothing when the model gives %s", async (_what, given) => {
    const { ws, read } = await bench(
      logging(),
      writing(() => ({ "a.md": "A", [LOG]: given })),
    );
    await ws.next();
    expect(read(LOG).startsWith(OLD)).toBe(true);
    expect(read(LOG).split("\n").sort()).toEqual((OLD + entry(1)).split("\n").sort());
  });

  test("holds one entry through a redo, a send-back and a change back, beside a person's own", async () => {
    const { ws, read, write, answer, states, server } = await bench(logging(), adding());
    await ws.next();
    write({ [LOG]: read(LOG) + MINE });
    expect((await ws.status()).stages[0]).toMatchObject({ state: "review", edited: false });
    const gate = gateOf(await ws.next({ stage: A }));
    expect(server.requests[2].text).toContain("My own");
    expect(server.requests[2].text).not.toContain("Take 1");
    expect(read(LOG)).toBe(OLD + MINE + entry(2));
    await answer(gate, { action: "reject", feedback: "Again." });
    expect(read(LOG)).toBe(OLD + MINE + entry(3));
    const text = read(contract(A));
    write({ [contract(A)]: `Shorter. ${text}` });
    await ws.next();
    expect(read(LOG)).toBe(OLD + MINE + entry(4));
    write({ [contract(A)]: text });
    await ws.runAll();
    expect([read(LOG), await states()]).toEqual([OLD + MINE + entry(3), ["done"]]);
  });

  test.each([
    ["reset", ({ ws }) => ws.reset()],
    ["skip", ({ ws }) => ws.skip(A)],
    ["a skip at the gate", ({ answer }, gate) => answer(gate, { action: "skip" })],
  ])("loses the stage's entry and no other on %s", async (_how, act) => {
    const at = await bench(logging(), adding());
    const gate = gateOf(await at.ws.next());
    at.write({ [LOG]: at.read(LOG).replace("May", "May, corrected") + MINE });
    await act(at, gate);
    expect(at.read(LOG)).toBe(OLD.replace("May", "May, corrected") + MINE);
  });

  test("takes an entry that a person adds during the call with no question", async () => {
    const [held, script] = [latch(), adding()];
    const { ws, read, write, server } = await bench(logging(), async (request) => (await held) ?? script(request));
    const advance = ws.next();
    await server.received(1);
    write({ [LOG]: OLD + MINE });
    held.open();
    expect([gateOf(await advance).status, read(LOG)]).toEqual(["open", OLD + MINE + entry(1)]);
  });

  test("is not added to again after a crash between the write and its note", async () => {
    const db = await newDb();
    const { ws, engine, read, dir } = await bench(logging(), adding(), { config: { db } });
    await ws.next();
    const { key } = ws.definition.location;
    const { data } = await engine.documents.get("workspaces", key);
    await engine.documents.put("workspaces", key, { ...data, written: {} });
    await engine.close();
    const again = Workspace.attach(await newEngine({ db, work: "own", model: "offline" }), dir);
    await again.runAll();
    expect(read(LOG)).toBe(OLD + entry(1));
    await again.reset();
    expect(read(LOG)).toBe(OLD);
  });

  test("gains an entry from each job, even the same one, and stays where it is", async () => {
    const own = out(A, "log.md");
    const files = { [contract(A)]: declared("a", [], ["`output/log.md` (append only)"]), [own]: "First\nSame" };
    const { ws, read } = await bench(files, "Same");
    await ws.runAll();
    await ws.newJob();
    await ws.runAll();
    expect(read(own)).toBe("First\nSame\nSame\nSame\n");
    await ws.reset();
    expect(read(own)).toBe("First\nSame\nSame\n");
  });

  test("an entry is edited at the gate in its place, and one edited on disk is asked about anew", async () => {
    const { ws, engine, read, write, answer } = await bench(logging(), adding());
    const first = gateOf(await ws.next());
    write({ [LOG]: OLD + entry("one") + MINE });
    await expect(engine.answer(first.id, { action: "approve" })).rejects.toThrow();
    const [second] = (await engine.wait(first.runId)).reviews;
    expect(second.input.files[LOG]).toBe(entry("one"));
    await answer(second, { action: "approve", value: { [LOG]: entry("uno") } });
    expect(read(LOG)).toBe(OLD + entry("uno") + MINE);
  });

  test("two stages keep their own entries, and the earlier one that reads the log is not made stale", async () => {
    const files = {
      ...logging(),
      [contract(A)]: declared("a", [`\`../../${LOG}\``], ["`output/a.md`"]),
      [contract(B)]: declared("b", [], [APPENDS]),
      [contract("03_c")]: declared("c", [], [APPENDS]),
    };
    const { ws, read, states } = await bench(files, (request, index) => entry(`${jobOf(request)}${index}`));
    await ws.runAll();
    await ws.next({ stage: B });
    expect([read(LOG), await states()]).toEqual([OLD + entry("c2") + entry("b3"), ["done", "review", "done"]]);
    await ws.reset({ from: B });
    expect([read(LOG), await states()]).toEqual([OLD, ["done", "pending", "pending"]]);
  });

  test("an entry in an earlier stage's output is added again when that stage is redone", async () => {
    const files = {
      [contract(A)]: "JOB a",
      [contract(B)]: declared(
        "b",
        ["`../01_research/output/output.md`"],
        ["`../01_research/output/output.md` (append)"],
      ),
    };
    const { ws, read } = await bench(files, ["One\n", "Note\n", "Two\n"]);
    await ws.runAll();
    await ws.next({ stage: A });
    expect((await ws.runAll()).run.status).toBe("completed");
    expect(read(out(A))).toBe("Two\nNote\n");
  });

  test.each([
    ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`)],
    ["UTF-16", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ])("keeps its bytes and permissions when it is saved as %s", async (_form, save) => {
    const { ws, dir } = await bench(logging({ [LOG]: save(OLD) }), adding());
    chmodSync(join(dir, LOG), 0o600);
    const { mode } = statSync(join(dir, LOG));
    await ws.next();
    expect([readFileSync(join(dir, LOG)), statSync(join(dir, LOG)).mode]).toEqual([save(OLD + entry(1)), mode]);
    await ws.reset();
    expect(readFileSync(join(dir, LOG))).toEqual(save(OLD));
  });

  test("stops its stage before any call if it cannot be read", async () => {
    const { ws, server } = await bench(logging({ [LOG]: Buffer.from("R\xe9sum\xe9\n", "latin1") }), adding());
    expect([(await ws.next()).run.error.message, server.requests]).toEqual([expect.stringContaining(LOG), []]);
  });

  test("a CSV file gains rows, with no second header and no formula", async () => {
    const files = {
      [contract(A)]: declared("a", [], ["`../../log.csv` (append a row)"]),
      "log.csv": "day,note\r\n1,a\r\n",
    };
    const { ws, read } = await bench(files, "day,note\n2,=1+1\n");
    await ws.next();
    expect(read("log.csv")).toBe("day,note\r\n1,a\r\n2,'=1+1\r\n");
  });

  test.each([
    ["appends to it", `fs.appendFileSync("../../${LOG}", "Ran\\n")`],
    ["overwrites it", `fs.writeFileSync("../../${LOG}", "Ran\\n")`],
    ["prints the entry", 'console.log("Ran")'],
  ])("gains one entry from a script that %s, however often it runs", async (_how, source) => {
    const { ws, read } = await bench({ ...scripted(A, source, [APPENDS]), [LOG]: OLD }, "", ALLOWED);
    await ws.next();
    await ws.next({ stage: A });
    expect(read(LOG)).toBe(`${OLD}Ran\n`);
    await ws.reset();
    expect(read(LOG)).toBe(OLD);
  });

  test("gains one entry from an agent CLI, however often it runs", async () => {
    const program = `const fs = require("fs"); fs.appendFileSync("${LOG}", "Ran\\n"); fs.writeFileSync("${out(A, "a.md")}", "A"); console.log("Done")`;
    const { ws, read } = await bench(logging(), "", {
      config: { model: { command: [process.execPath, "-e", program] } },
    });
    await ws.next();
    await ws.next({ stage: A });
    expect(read(LOG)).toBe(`${OLD}Ran\n`);
  });
});

describe("an existing file that a stage rewrites", () => {
  const TERMS = "shared/terms.md";
  const BEFORE = "# Terms\n\nebb: falling water\nflood: rising water\nneap: a small tide\n";
  const rewritten = (take) => BEFORE.replace("falling water", `take ${take}`).replace(/neap.*\n/, "");
  const files = { [contract(A)]: declared("a", [], ["`output/a.md`", `\`../../${TERMS}\``]), [TERMS]: BEFORE };
  const rewriting = () => writing((_request, take) => ({ "a.md": "A", [TERMS]: rewritten(take) }));

  test("is sent to it, and shown as a diff at the gate", async () => {
    const { ws, server } = await bench(files, rewriting());
    const { input } = gateOf(await ws.next());
    expect(server.requests[0].text).toContain(BEFORE.trim());
    expect(input.diffs[TERMS]).toContain(
      "-ebb: falling water\n+ebb: take 1\n flood: rising water\n-neap: a small tide",
    );
  });

  test("is sent whole where the stage lists one section of it", async () => {
    const stage = declared("a", [`\`../../${TERMS}#ebb\``], [`\`../../${TERMS}\``]);
    const { ws, server } = await bench(
      { [contract(A)]: stage, [TERMS]: "## Ebb\n\nOut.\n\n## Flood\n\nIn.\n" },
      "New.",
    );
    await ws.next();
    expect(server.requests[0].text.match(/Out\.|In\./g)).toEqual(["Out.", "In."]);
  });

  test.each([
    ["reset", ({ ws }) => ws.reset()],
    ["skip", ({ ws }) => ws.skip(A)],
    ["a skip at the gate", ({ answer }, gate) => answer(gate, { action: "skip" })],
  ])("is restored by %s, after a redo too", async (_how, act) => {
    const at = await bench(files, rewriting());
    await at.ws.next();
    await act(at, gateOf(await at.ws.next({ stage: A })));
    expect(at.read(TERMS)).toBe(BEFORE);
  });

  test.each([
    ["adds a line", (text) => `${text}slack: still water\n`, `${BEFORE}slack: still water\n`],
    ["rewords a line of their own", (text) => text.replace("rising", "high"), BEFORE.replace("rising", "high")],
    ["rewords the stage's line", (text) => text.replace("take 1", "mine"), BEFORE.replace("falling water", "mine")],
  ])("keeps what a person wrote, where the person %s before a reset", async (_what, edit, left) => {
    const { ws, read, write } = await bench(files, rewriting());
    await ws.next();
    write({ [TERMS]: edit(read(TERMS)) });
    await ws.reset();
    expect(read(TERMS)).toBe(left);
  });

  test("is restored by a send-back before the stage runs again", async () => {
    const script = rewriting();
    const { ws, read, answer, server } = await bench(files, (request, index) =>
      index < 2 ? script(request) : { status: 401 },
    );
    await answer(gateOf(await ws.next()), { action: "reject" });
    expect([read(TERMS), server.requests[2].text]).toEqual([BEFORE, expect.stringContaining("neap")]);
  });

  test("is restored when its gate sends an earlier stage back", async () => {
    const both = { [contract("00_z")]: declared("z", [`\`../../${TERMS}\``], ["`output/z.md`"]), ...files };
    const script = rewriting();
    const { ws, read, answer, server } = await bench(both, (request) =>
      jobOf(request) === "z" ? "Z" : script(request),
    );
    await ws.next();
    await answer(gateOf(await ws.next()), { action: "reject", to: "00_z", feedback: "Again." });
    expect([read(TERMS), server.requests.at(-1).text]).toEqual([BEFORE, expect.stringContaining("neap")]);
    expect((await ws.runAll()).ran).toEqual([A]);
  });

  test("is restored before the redo that deleting it brings about", async () => {
    const { ws, remove, server } = await bench(files, rewriting());
    await ws.next();
    remove(TERMS);
    await ws.next();
    expect(server.requests[2].text).toContain("neap");
  });

  test("is sent before it is replaced, where the model chooses its name", async () => {
    const named = {
      [contract(A)]: declared("a", [], ["`../../wiki/[topic].md`"]),
      "wiki/tides.md": "Old tides.",
      "wiki/other.md": "Other.",
    };
    const write = (content) => ({ toolCalls: [{ name: "write_file", input: { path: "wiki/tides.md", content } }] });
    const { ws, read, server } = await bench(named, [write("Blind."), write("Old tides. New."), "Done"]);
    await ws.next();
    expect(server.requests.map(({ text }) => text.includes("Old tides."))).toEqual([false, true, true]);
    expect([read("wiki/tides.md"), server.requests[2].text.includes("Other.")]).toEqual(["Old tides. New.", false]);
    await ws.reset();
    expect(read("wiki/tides.md")).toBe("Old tides.");
  });

  test("may be the author's own, in the output folder", async () => {
    const partial = {
      [contract(A)]: declared("a", [], ["`output/a.md`", "`output/b.md`"]),
      [out(A, "a.md")]: "My start.",
    };
    const { ws, read, server, states } = await bench(
      partial,
      writing(() => ({ "a.md": "Finished.", "b.md": "B" })),
    );
    expect(gateOf(await ws.next()).input.diffs).toEqual({ [out(A, "a.md")]: "-My start.\n+Finished." });
    expect(server.requests[0].text).toContain("My start.");
    await ws.reset();
    expect([read(out(A, "a.md")), read(out(A, "b.md")), await states()]).toEqual(["My start.", undefined, ["pending"]]);
  });

  test("a script that changes it in place starts from the old text each time", async () => {
    const source = `fs.writeFileSync("../../count.txt", fs.readFileSync("../../count.txt", "utf8") + "+")`;
    const { ws, read } = await bench({ ...scripted(A, source, ["`../../count.txt`"]), "count.txt": "0" }, "", ALLOWED);
    await ws.next();
    expect(gateOf(await ws.next({ stage: A })).input.diffs).toEqual({ "count.txt": "-0\n+0+" });
    await ws.reset();
    expect(read("count.txt")).toBe("0");
  });

  test("is not replaced by what a script prints, where the script wrote the same text again", async () => {
    const source = 'fs.writeFileSync("../../count.txt", "0"); console.log("Nothing new.")';
    const { ws, read } = await bench({ ...scripted(A, source, ["`../../count.txt`"]), "count.txt": "0" }, "", ALLOWED);
    await ws.next();
    expect(read("count.txt")).toBe("0");
  });

  test("a file that the stage made outside its folder outlasts a failed redo, and goes on a reset", async () => {
    const made = { [contract(A)]: declared("a", [], ["`../../final/report.md`"]) };
    const { ws, read, server } = await bench(made, ["First.", { status: 401 }]);
    await ws.next();
    await ws.next({ stage: A });
    expect([read("final/report.md"), server.requests[1].text.includes("First.")]).toEqual(["First.", false]);
    await ws.reset();
    expect(read("final/report.md")).toBeUndefined();
  });
});

describe("a file that one stage hands to the next, outside the output folders", () => {
  const DRAFT = "drafts/draft.md";
  const files = {
    [contract(A)]: declared("a", ["`../../input/`"], [`\`../../${DRAFT}\``]),
    [contract(B)]: declared("b", [`\`../../${DRAFT}\``], ["`output/final.md`"]),
  };
  const namesIn = (request) => [...new Set(request.text.match(/ANN|BOB/g))].join(" and ");

  test("is each job's own, where jobs take turns", async () => {
    const { ws, read, server } = await bench(files, namesIn);
    await ws.job("ann").next({ input: { "a.md": "ANN" } });
    await ws.job("bob").next({ input: { "b.md": "BOB" } });
    await ws.job("ann").next();
    expect(server.requests.map(namesIn)).toEqual(["ANN", "BOB", "ANN"]);
    expect([read(`jobs/ann/${out(B, "final.md")}`), read(`jobs/bob/${DRAFT}`)]).toEqual(["ANN", "BOB"]);
  });

  test("goes with a job that is set aside, and comes back with it", async () => {
    const { ws, read, server, states } = await bench(files, namesIn);
    await ws.next({ input: { "a.md": "ANN" } });
    await ws.newJob({ name: "ann" });
    await ws.next({ input: { "b.md": "BOB" } });
    await ws.restore("ann");
    expect([read(DRAFT), await states()]).toEqual(["ANN", ["review", "pending"]]);
    await ws.next();
    expect(server.requests.map(namesIn)).toEqual(["ANN", "BOB", "ANN"]);
  });

  test("comes from the journal for a job that 0.1.0 archived without it", async () => {
    const { ws, engine, read, remove, write } = await bench(files, namesIn);
    await ws.runAll({ input: { "a.md": "ANN" } });
    // As `new` left things in 0.1.0, after which another job wrote the file.
    await updateWorkspaceRecord({ engine, key: ws.definition.location.key }, ({ runId, written }) => ({
      written: {},
      archive: [{ name: "ann", at: 1, runId, written }],
    }));
    remove(out(B, "final.md"));
    write({ [`.stepwell/jobs/ann/${out(B, "final.md")}`]: "ANN", [DRAFT]: "BOB" });
    expect(await ws.jobs()).toMatchObject([{ name: "ann", state: "done" }]);
    expect([read(`jobs/ann/${DRAFT}`), read(DRAFT)]).toEqual(["ANN", "BOB"]);
  });

  test("stays in the workspace as well, if it was a person's before the stage rewrote it", async () => {
    const { ws, read } = await bench({ ...files, [DRAFT]: "Mine" }, namesIn);
    await ws.next({ input: { "a.md": "ANN" } });
    await ws.newJob({ name: "ann" });
    expect([read(DRAFT), read(`jobs/ann/${DRAFT}`)]).toEqual(["ANN", "ANN"]);
    await ws.restore("ann");
    expect([read(DRAFT), await ws.jobs()]).toEqual(["ANN", []]);
  });
});

describe("a hidden file that a program makes among its outputs", () => {
  const APP = out(A, "app");
  const making = (app) =>
    `fs.mkdirSync("${app}/.github", { recursive: true }); for (const name of ["main.js", ".gitignore", ".nvmrc", ".github/ci.yml"]) fs.writeFileSync("${app}/" + name, "x")`;
  const outputs = ["`output/app/`", "`output/app/.nvmrc`"];
  const cli = { command: [process.execPath, "-e", `const fs = require("fs"); ${making(APP)}; console.log("Done")`] };

  test.each([
    ["a script", scripted(A, making("output/app"), outputs), ALLOWED],
    ["an agent CLI", { [contract(A)]: declared("a", [], outputs) }, { config: { model: cli } }],
  ])("is kept if the contract names it, and else is named at the gate: %s", async (_who, files, options) => {
    const { ws } = await bench(files, "", options);
    const { input } = gateOf(await ws.next());
    expect(Object.keys(input.files).sort()).toEqual([`${APP}/.nvmrc`, `${APP}/main.js`]);
    expect(input.notices?.map(({ path }) => path)).toEqual([`${APP}/.github/`, `${APP}/.gitignore`]);
  });
});

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { toMarkdown } from "stepwell/documents";
import { expect, test } from "vitest";
import { tempDir, writeFiles } from "../support/files.js";
import { modelServer } from "../support/model-server.js";
import { stepwell } from "./support.js";

async function afterOneStage() {
  const cwd = tempDir({ "brief/stages/01_draft/CONTEXT.md": "Write.", "brief/input/topic.md": "Tides" });
  const { env } = await modelServer("# Tides\n\nTwice a day.");
  const call = (...args) => stepwell(args, { cwd, env });
  expect(await call("next", "brief")).toMatchObject({ code: 0 });
  return { cwd, call, read: (name) => readFileSync(join(cwd, name)) };
}

test("export writes a workspace's result, says that it is not approved, and replaces a file only with --force", async () => {
  const { cwd, call, read } = await afterOneStage();
  expect(await call("export", "brief", "--to", "out/Brief.DOCX")).toMatchObject({
    code: 0,
    stdout: "Wrote out/Brief.DOCX\n",
    stderr: expect.stringContaining("01_draft is not approved yet."),
  });
  expect(await toMarkdown(read("out/Brief.DOCX"), { name: "a.docx" })).toContain("# Tides");

  writeFiles(cwd, { "out/mine.md": "Mine", "brief/stages/01_draft/output/output.md": "Edited" });
  const { run_id } = (await call("status", "brief", "--json")).json;
  const again = ["export", run_id, "--to", "out/mine.md"];
  expect(await call(...again)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
  expect(String(read("out/mine.md"))).toBe("Mine");
  expect((await call(...again, "--force", "--json")).json).toMatchObject({ format: "md", size: 6 });
  expect([String(read("out/mine.md")), readdirSync(join(cwd, "out"))]).toEqual(["Edited", ["Brief.DOCX", "mine.md"]]);
});

test("export names what is wrong, and writes nothing", async () => {
  const { cwd, call } = await afterOneStage();
  const refusals = [
    [[], "Name the file with --to"],
    [["--to", "a.pptx"], ".docx, .pdf, .html, .md, .xlsx, .csv"],
    [["--to", "brief/input/topic.md/a.md"], "a.md cannot be written"],
    [["--to", "a.xlsx"], "has no table"],
    [["--to", "a.docx", "--stage", "darft"], "01_draft"],
    [["--to", "a.docx", "--template", "none.docx"], "none.docx cannot be read"],
    [["--to", "a.pdf", "--template", "brief/input/topic.md"], "cannot be used for .pdf"],
    [["--to", "a.docx", "--job", "1"], "--job"],
  ];
  for (const [flags, message] of refusals)
    expect(await call("export", "brief", ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  expect((await call("export", "brief/input/topic.md", "--to", "a.pdf")).stderr).toContain("is a file");
  expect(readdirSync(cwd)).toEqual(["brief"]);
});

test("export gives a spec's result without its envelope", async () => {
  const convert = {
    step_id: "a",
    tool_name: "unit_convert",
    tool_args: { value: 5000, from_unit: "m", to_unit: "km" },
  };
  const spec = { workflow_id: "rows", steps: [convert], output: [{ km: "{{steps.a.output.value}}" }] };

  const cwd = tempDir({ "rows.json": JSON.stringify(spec) });
  expect(await stepwell(["run", "rows.json", "--id", "one"], { cwd })).toMatchObject({ code: 0 });
  expect(await stepwell(["export", "one", "--to", "a.csv", "--stage", "a"], { cwd })).toMatchObject({ code: 2 });
  expect(existsSync(join(cwd, "a.csv"))).toBe(false);
  await stepwell(["export", "one", "--to", "a.csv"], { cwd });
  expect(readFileSync(join(cwd, "a.csv"), "utf8")).toBe("\uFEFFkm\r\n5\r\n");
});

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkWorkspace } from "../../../src/workspaces/setup/check.js";
import { tempDir } from "../../support/files.js";
import { load } from "./support.js";

const stage = (name, text) => ({ [`stages/${name}/CONTEXT.md`]: text });
const writing = (name, output) => stage(name, `## Outputs\n- ${output}`);
const required = ({ missing }) => missing.filter((one) => one.required).map(({ reason, path }) => `${reason} ${path}`);

describe("an input that a contract says is from an earlier stage", () => {
  const around = {
    ...writing("01_a", "`notes.md`"),
    ...writing("03_c", "`facts.md`"),
    "stages/03_c/output/facts.md": "Late.",
  };

  test.each([
    "## Inputs (from stage 01)\n- `facts.md`",
    "## Inputs (from the previous stage)\n- `output/facts.md`",
    "## Inputs\n- `facts.md` (from Stage 1)",
    "## Inputs\n| Source | File |\n|---|---|\n| Stage 01 | `facts.md` |",
    "## Inputs\n- From stage 01:\n  - `facts.md`",
  ])("is asked for, and not tied to a later one: %j", async (text) => {
    const loaded = await load({ ...around, ...stage("02_b", text) }, { stage: "02_b" });
    expect(required(loaded)).toContain("absent stages/01_a/output/facts.md");
    expect(loaded.paths).toEqual([]);
  });

  test("is that stage's where a nearer one writes the name too, and may be a reference", async () => {
    const { contract } = await load({
      ...writing("01_a", "`facts.md`"),
      ...writing("02_b", "`facts.md`"),
      ...stage("03_c", "## Inputs (from stage 01)\n- `facts.md`\n- `voice.md`"),
      "shared/voice.md": "Warm.",
    });
    expect(contract.inputs).toMatchObject([{ producer: "01_a" }, { path: "shared/voice.md" }]);
  });
});

describe("a stage whose material is empty asks", () => {
  const reader = (...inputs) => stage("02_b", `## Inputs\n${inputs.map((one) => `- ${one}\n`).join("")}`);
  const first = { ...writing("01_a", "`notes.md`\n- `extra.md` (optional)"), "stages/01_a/output/notes.md": "N" };

  test.each(["`facts.md`", "`../01_a/output/extra.md`"])("for %s, unless it has other material", async (input) => {
    const files = { ...first, ...writing("03_c", "`facts.md`") };
    expect(required(await load({ ...files, ...reader(input) }, { stage: "02_b" }))).toHaveLength(1);
    expect(required(await load({ ...files, ...reader(input, "`notes.md`") }, { stage: "02_b" }))).toEqual([]);
  });

  test("for a file that the finished writer named otherwise", async () => {
    const files = { ...writing("01_a", "`output/[topic].md`"), ...reader("`../01_a/output/facts.md`") };
    expect(required(await load(files))).toEqual(["pending stages/01_a/output/facts.md"]);
    const ran = { ...files, "stages/01_a/output/tides.md": "T" };
    expect(required(await load(ran))).toEqual(["absent stages/01_a/output/facts.md"]);
  });
});

test.each([
  ["output/[client]/[date]/notes.md", "output/[job]/notes.md", "output/ann/may/notes.md"],
  ["output/[slug]/[slug]-notes.md", "output/[slug]-notes.md", "output/tides/tides-notes.md"],
  ["output/", "output/{run}/notes.md", "output/2026/05/notes.md"],
])("a hole stands for several folders: %s is read as %s", async (output, input, file) => {
  const files = { ...writing("01_a", `\`${output}\``), ...stage("02_b", `## Inputs\n- \`../01_a/${input}\``) };
  expect((await load(files)).missing).toMatchObject([{ reason: "pending", producer: "01_a" }]);
  expect((await load({ ...files, [`stages/01_a/${file}`]: "N" })).paths).toEqual([`stages/01_a/${file}`]);
});

test("of two files joined by or, one is enough", async () => {
  const files = stage("01_a", "## Inputs\n- `input/brief.md` or `input/brief.txt`");
  expect(required(await load(files))).toEqual(["absent stages/01_a/input/brief.md"]);
  expect(required(await load({ ...files, "stages/01_a/input/brief.txt": "B" }))).toEqual([]);
});

describe("check", () => {
  /** The workspace is `teams/sales/flow` of a git repository. */
  async function check(input, files = {}, trusted = false) {
    const own = { "stages/01_a/CONTEXT.md": `## Inputs\n- ${input}\n## Outputs\n- a.md`, "shared/voice.md": "Warm." };
    const inside = Object.entries(own).map(([path, text]) => [`teams/sales/flow/${path}`, text]);
    const root = tempDir({ ".git/HEAD": "", ...Object.fromEntries(inside), ...files });
    const { problems } = await checkWorkspace(join(root, "teams/sales/flow"), { trusted });
    return problems.map(({ severity, message }) => `${severity}: ${message}`).join("\n");
  }

  test.each([
    "`crm.search`",
    "Tools: `crm.search`, `mail.send`",
    "Event: `order.created`",
    "`calendar.events.*`",
    "`api.example.com/v1/items.json`",
    "`GET /reports/`",
    "`sales@example.com`",
    "The `Next.js` app",
  ])("does not take %s for a file", async (input) => {
    expect(await check(input)).toBe("");
  });

  test("a tool is not asked for, an event is, and a file of any ending that exists is read", async () => {
    const text = "## Inputs\n- Tool: `crm.search`\n- Event: `order.created`\n- `rates.custom`";
    const loaded = await load({ ...stage("01_a", text), "shared/rates.custom": "7" });
    expect([loaded.paths, required(loaded)]).toEqual([
      ["shared/rates.custom"],
      ["conversation Event: `order.created`"],
    ]);
  });

  test.each(["teams/sales/docs/plan.md", "teams/docs/plan.md", "docs/plan.md"])(
    "says that trust is needed for a path that means %s, and is silent once it is given",
    async (path) => {
      expect(await check("`docs/plan.md`", { [path]: "Plan." })).toMatch(/in its git repository.*stepwell trust/);
      expect(await check("`docs/plan.md`", { [path]: "Plan." }, true)).toBe("");
    },
  );

  test.each([
    ["`lib/rules.ts`", "apps/web/lib/rules.ts", "warning"],
    ["`../../docs/plan.md`", "docs/plan.md", "error"],
    ["`skills/tone/SKILL.md`", ".agents/skills/tone/SKILL.md", "warning"],
  ])("says where in the repository %s is", async (input, path, severity) => {
    const said = await check(input, { [path]: "x", "other/SKILL.md": "y" });
    expect(said).toMatch(new RegExp(`^${severity}: .* has \\.\\./\\.\\./\\.\\./\\.\\./\\.\\./${path}.*stepwell trust`));
  });

  test.each(["`interview.md`", "`data/sales.csv`", "`src/`", "`~/.config/tool/state.json`", "`input/voice.md`"])(
    "only warns of %s, which differs from job to job",
    async (input) => {
      expect(await check(input)).toMatch(/^warning: .*The stage will ask for it\.$/);
    },
  );

  test("names the sample that a missing file is to be made from, and still fails a missing rule", async () => {
    const sample = { "teams/sales/flow/shared/prices.example.md": "x" };
    expect(await check("`shared/prices.md`", sample)).toMatch(/^warning: .*Make it from shared\/prices\.example\.md/);
    expect(await check("`shared/prices.md`")).toMatch(/^error: input shared\/prices\.md does not exist\.$/);
  });

  test("a font among code is left out and named, and is no error", async () => {
    const code = { "teams/sales/flow/site/a.css": "a {}", "teams/sales/flow/site/a.woff": Buffer.from([0, 255]) };
    expect(await check("`../../site/`", code)).toMatch(/^warning: input site\/a\.woff is not text.* left out\.$/);
  });
});

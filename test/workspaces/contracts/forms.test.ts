import { describe, expect, test } from "vitest";
import { assemble, lackingOutputs, readOutputs } from "../../../src/workspaces/contracts/index.js";
import { tempDir } from "../../support/files.js";
import { load } from "./support.js";

const NOTES = "stages/01-notes/output/notes.md";
const VOICE = "shared/voice.md";
const OUT = "stages/02-brief/output";

const base = {
  "stages/01-notes/CONTEXT.md": "# Notes\n\n## Outputs\n\n- `output/notes.md`\n",
  [NOTES]: "The pump failed.",
  [VOICE]:
    "# Voice\n\n## 1. Tone (always)\nWarm.\n\n### Jokes\nNone.\n\n## Length\nShort.\n\n```\n## Not a heading\n```\n\n## Words to avoid\nSynergy.\n\n## History\nOld.\n",
  "shared/unused.md": "Never sent.",
};

const stage = (contract, files = {}, options = {}) =>
  load({ ...base, "stages/02-brief/CONTEXT.md": contract, ...files }, { stage: "2", ...options });
const withInputs = (body, files = {}, options = {}) => stage(`# Brief\n\n## Inputs\n\n${body}\n`, files, options);
const withOutputs = (body, files = {}) => stage(`# Brief\n\n## Outputs\n\n${body}\n`, files);
const table = (...rows) =>
  [rows[0], rows[0].replace(/[^|]+/g, "---"), ...rows.slice(1)].map((row) => `| ${row} |`).join("\n");

describe("inputs", () => {
  const [notes, voice] = ["../01-notes/output/notes.md", "../../shared/voice.md"];

  test.each([
    [
      "a table with the path second",
      table("Source|File/Location|Why", `Before|\`${notes}\`|See \`unused.md\``, `Rule|\`${voice}\`|`),
    ],
    ["a table with the path first", table("Resource|When", `\`${notes}\`|Always`, `\`${voice}\`|Always`)],
    [
      "a table with name and folder apart",
      table("File|Location", "`notes.md`|`../01-notes/output/`", "`voice.md`|`shared/`"),
    ],
    ["two tables", `### Working\n\n${table("A|B", `x|${notes}`)}\n\n### Reference\n\n${table("A|B", `y|${voice}`)}`],
    ["a list with layers", `- Layer 4 (working): ../01-notes/output/\n- Reference (every run): ${voice}`],
    ["a nested list", "- Working:\n  - `../01-notes/output/`\n    - `notes.md`\n- Rules:\n  - `shared/voice.md`"],
    ["one item with two paths", `- READ ONLY: \`${notes}\` and \`${voice}\``],
    ["an item with an aside", `- \`${notes}\` (the "final" one, not \`notes.md\`), \`${voice}:12\``],
    ["a link whose text is the path", `- [\`../01-notes/output/\`](../01-notes/)\n- ${voice}`],
    ["a code block", `\`\`\`\n${notes}   # the notes\n${voice}\n\`\`\``],
    ["a sentence", `Read ${notes}, then follow ${voice}.`],
    ["links", `- [Notes](${notes})\n- [Voice](${voice})`],
    ["paths from the workspace", `- ${NOTES}\n- /${VOICE}`],
    ["bare names", "- notes.md\n- voice.md"],
    ["backslashes", "- ..\\01-notes\\output\\notes.md\n- `..\\..\\shared\\voice.md`"],
    ["other letter case", "- `../01-Notes/Output/NOTES.md`\n- `Shared/Voice.MD`"],
    ["a folder without its slash", "- `../01-notes/output`\n- `shared/v*.md`"],
    ["globs without backticks", "- ../*/output/*.md\n- ../../shared/{voice,tone}.md"],
    ["holes", "- `../01-notes/output/[topic].md`\n- ../../shared/v<rest>.md"],
    ["an earlier stage in words", "- The output of stage 1\n- `voice.md`"],
  ])("%s gives the named files and nothing else", async (_, body) => {
    const { paths, parts, missing, contract } = await withInputs(body);
    expect(paths).toEqual([VOICE, NOTES]);
    expect(parts.at(-1)).toMatchObject({ layer: 4, producer: "01-notes" });
    expect(parts.at(-2).layer).toBe(3);
    expect([missing, contract.warnings, contract.kind]).toEqual([[], [], "declared"]);
  });

  test.each([
    "## Input",
    "## READ",
    "## 2. Input scope",
    "## Inputs (From Stage 01)",
    "### 📥 **Inputs**",
    "Inputs\n------",
    "**Inputs:**",
    "## Entradas",
    "## Entrées",
    "## Eingaben",
    "## 输入",
    "## Входные данные",
  ])("the heading %j announces them", async (heading) => {
    expect((await stage(`# Brief\n\n${heading}\n- shared/voice.md\n`)).paths).toEqual([VOICE]);
  });

  test("headings in an unknown language are told by their paths, with a warning", async () => {
    const { paths, contract } = await stage(`## Syötteet\n- ${notes}\n- ${voice}\n## Tulokset\n- output/brief.md\n`);
    expect(paths).toEqual([VOICE, NOTES]);
    expect(contract.outputs).toMatchObject([{ path: `${OUT}/brief.md` }]);
    expect(contract.warnings).toMatchObject([{ line: 1, message: /Syötteet.*inputs/ }, { line: 4 }]);
  });

  test("a contract that describes its input and output in words stays plain", async () => {
    const { contract, paths } = await stage(
      "# Output\n\n## Input\nThe notes.\n\n## Output\n- Five points, e.g. on Node.js and/or CI/CD.",
    );
    expect([contract.kind, paths, contract.warnings]).toEqual(["plain", [NOTES], []]);
  });

  test("a contract with outputs and no inputs gets the previous stage's", async () => {
    expect((await withOutputs("- brief.md")).paths).toEqual([NOTES]);
  });

  test.each([
    "- `shared/`\n\nDo NOT load: `shared/unused.md`",
    "- `shared/`\n- Do NOT load: unused.md",
    "- `shared/`\n\n## Exclusion Table\n\n| Resource | Reason |\n|-|-|\n| `shared/un*` | see `voice.md` |",
    table("Load|Do NOT load", "`shared/`|`shared/unused.md`"),
  ])("what must not be loaded is left out of a folder: %j", async (body) => {
    expect((await withInputs(body)).paths).toEqual([VOICE]);
  });

  test("a row that names no file is asked for, until the user's material stands for it", async () => {
    const body = table(
      "Source|File|Scope",
      "User|(conversation)|The topic",
      `Before|${notes}|Full`,
      "Ticket|Our tracker|",
    );
    expect((await withInputs(body)).missing).toMatchObject([
      { reason: "conversation", path: "The topic", required: true, line: 7 },
      { reason: "conversation", path: "Ticket: Our tracker" },
    ]);
    const answered = await withInputs(body, {}, { answers: { "The topic": "Pumps" } });
    expect([answered.missing.length, answered.paths]).toEqual([1, ["The topic", NOTES]]);
    expect((await withInputs(body, {}, { material: { "a.txt": "Pumps" } })).missing).toEqual([]);
  });

  test.each([
    ["- `gone.md` (optional)", false],
    ["- `gone.md` — if there was an interview", false],
    ["- Read (if present): `gone.md`", false],
    [table("File|Required", "`gone.md`|❌"), false],
    [table("File|Why", "`gone.md`|Lists the optional extras"), true],
  ])("%j is required: %s", async (body, required) => {
    expect((await withInputs(body)).missing).toMatchObject([{ reason: "absent", required }]);
  });

  test("a skipped stage's output is not required", async () => {
    const { missing } = await withInputs(`- ${notes}`, { [NOTES]: "" }, { skipped: ["01-notes"] });
    expect(missing).toMatchObject([{ reason: "pending", required: false }]);
  });

  test("the author's own file in an output folder is loaded beside the outputs, and a README is not", async () => {
    const files = { "stages/01-notes/output/mine.md": "By hand.", "stages/01-notes/output/README.md": "About." };
    const { parts } = await withInputs("- ../01-notes/output/", { ...files, [NOTES]: "New." });
    expect(parts.slice(1).map(({ text, producer }) => [text, producer])).toEqual([
      ["By hand.", undefined],
      ["New.", "01-notes"],
    ]);
  });

  test("a skill's index is loaded, and its folder is named for reading on demand", async () => {
    const { paths, contract } = await withInputs("- `skills/charts/SKILL.md`", {
      "skills/charts/SKILL.md": "x",
      "skills/charts/bars.md": "y",
    });
    expect([paths, contract.inputs[0].skill]).toEqual([["skills/charts/SKILL.md"], "skills/charts/"]);
  });

  test("a file that only a remark names is not dropped silently", async () => {
    const { contract } = await withInputs(`- ${notes}\n\nAlso think about \`unused.md\`.`);
    expect(contract.warnings).toMatchObject([{ line: 7, message: expect.stringContaining("unused.md is not loaded") }]);
  });

  test("a setup placeholder in a path matches nothing", async () => {
    const { paths, missing } = await withInputs("- `{{DOCS}}/`");
    expect([paths, missing[0].message]).toEqual([[], expect.stringContaining("stepwell setup")]);
  });
});

describe("sections", () => {
  const scoped = (scope) => withInputs(table("File|Section/Scope", `\`shared/voice.md\`|${scope}`));
  const words = ({ parts }) =>
    parts
      .at(-1)
      .text.match(/Warm|None|Short|Synergy|Old/g)
      .join(" ");

  test.each([
    ['"Tone" and "History"', "Warm None Old"],
    ["“Length” through “Words to avoid”", "Short Synergy"],
    ['"avoid"', "Synergy"],
    ['"Tone", "Jokes"', "Warm None"],
    ["Length; History", "Short Old"],
    ["Words section only", "Synergy"],
    ["Length, and whatever else applies", "Warm None Short Synergy Old"],
    ['Everything except "History"', "Warm None Short Synergy Old"],
    ["Full file", "Warm None Short Synergy Old"],
  ])("the scope %s loads: %s", async (scope, expected) => {
    const loaded = await scoped(scope);
    expect([words(loaded), loaded.warnings]).toEqual([expected, []]);
  });

  test.each([
    "`voice.md#words-to-avoid`",
    "`voice.md` § Words to avoid",
    "voice.md § Words",
    '`voice.md`, "Words to avoid"',
  ])("%s names a section", async (item) => {
    expect((await withInputs(`- ${item}`)).parts.at(-1)).toMatchObject({
      section: "Words to avoid",
      text: "## Words to avoid\nSynergy.\n",
    });
  });

  test.each([
    ["Lenght", /no section "Lenght", so all of it is loaded. Did you mean "Length"/],
    ["Not a heading", /no section "Not a heading"/],
  ])("with no heading %s, the whole file is loaded and a warning says so", async (name, message) => {
    const { parts, warnings } = await scoped(`"${name}"`);
    expect(parts.at(-1).text).toBe(base[VOICE]);
    expect(warnings).toMatchObject([{ line: 7, message: expect.stringMatching(message) }]);
  });
});

describe("outputs", () => {
  test.each([
    ["a table", table("Artifact|Location|Format", "A|`output/a.md`|per `voice.md`", "B|output/data/[id].json|JSON")],
    ["name and folder apart", table("File|Location", "`a.md`|`output/`", "`[id].json`|`output/data/`")],
    ["arrows", "- a.md -> output/\n- [id].json → output/data/"],
    ["a list that cites a template", "- `a.md` (from `voice.md`)\n- `stages/02-brief/output/data/[id].json`"],
    ["a tree", "```\noutput/\n├── a.md    # the brief\n└── data/\n    └── [id].json\n```"],
  ])("%s gives each file", async (_, body) => {
    expect((await withOutputs(body)).contract.outputs).toMatchObject([
      { path: `${OUT}/a.md`, shape: "file", required: true, own: true },
      { path: `${OUT}/data/[id].json`, shape: "pattern", holes: ["[id]"] },
    ]);
  });

  test("one may lie outside the output folder, but not outside the workspace or on a contract", async () => {
    const names = [
      "../../log/{day}.md",
      "../../../x.md",
      "../../.env",
      "../01-notes/CONTEXT.md",
      "../../stepwell.config.ts",
    ];
    const { contract } = await withOutputs(names.map((name) => `- \`${name}\``).join("\n"));
    expect(contract.outputs).toMatchObject([{ path: "log/{day}.md", own: false }]);
    expect(contract.warnings.map(({ line }) => line)).toEqual([6, 7, 8, 9]);
  });

  test("a shipped README or template, or a blank file, is not a result", async () => {
    const files = { [`${OUT}/README.md`]: "x", [`${OUT}/brief-template.md`]: "x", [`${OUT}/blank.md`]: " \n" };
    const { workspace, stage } = await withOutputs(
      "- `output/[topic].md`\n- `errors.txt`, only when something failed",
      files,
    );
    expect(readOutputs(workspace, stage)).toEqual({});
    expect(lackingOutputs(stage, {})).toHaveLength(1);
    expect(lackingOutputs(stage, { [`${OUT}/pumps.md`]: "x" })).toEqual([]);
  });
});

describe("pauses, checks and settings", () => {
  const process =
    "## Process\n\n1. Propose angles\n2. **[Checkpoint 1]** -- Show the angles\n3. Run `wc -w draft.md`\n\n```bash\n# build\nnpm run build\n```\n";

  test("a marker in the process is a checkpoint, and the same one as its row in the table", async () => {
    expect((await stage(process)).contract.checkpoints).toMatchObject([
      { number: 1, afterStep: "1", presents: "Show the angles", line: 4 },
    ]);
    const both = await stage(
      `${process}\n## Checkpoints\n\n${table("After Step|Agent Presents|Human Decides", "1|Angles|Which one")}`,
    );
    expect(both.contract.checkpoints).toMatchObject([{ afterStep: "1", presents: "Angles", decides: "Which one" }]);
    expect((await stage("## Checkpoints\n\nNone. It runs straight through.")).contract.checkpoints).toEqual([]);
  });

  test("commands are noted with their lines", async () => {
    expect((await stage(process)).contract.commands).toEqual([
      { command: "wc -w draft.md", line: 5 },
      { command: "npm run build", line: 9 },
    ]);
  });

  test("audits, verify checks and human checks are kept apart", async () => {
    const { contract } = await stage(
      `## Audit\n\n${table("Check|Pass Condition", "Length|Under a page")}\n\n## Verify\n\n- Every figure is in the notes\n\n**Human check:** Is it fair?`,
    );
    expect(contract.checks).toMatchObject([
      { kind: "audit", name: "Length", condition: "Under a page" },
      { kind: "verify", condition: "Every figure is in the notes" },
    ]);
    expect(contract.humanChecks).toEqual(["Is it fair?"]);
  });

  test("front matter sets a stage up, and its lists take the place of the contract's", async () => {
    const { contract, parts } = await stage(
      "---\nmodel: fast\ntools: a, b\nreview: no\nreviewer: ada\nrun: [node, x.js]\ninputs:\n  - { path: shared/voice.md, section: Length }\noutputs: [a.csv]\n---\n## Inputs\n- unused.md",
    );
    expect(contract.settings).toEqual({
      model: "fast",
      tools: ["a", "b"],
      review: false,
      reviewer: "ada",
      terms: { assignee: "ada" },
      run: ["node", "x.js"],
    });
    expect(parts.slice(1)).toMatchObject([{ path: VOICE, section: "Length" }]);
    expect(contract.outputs).toMatchObject([{ path: `${OUT}/a.csv` }]);
  });

  test.each([
    ["---\napprover: ada\n---\nGo.", 2, /"approver" is not a setting.*reviewer/],
    [
      "---\ninputs: [{ path: a.md, optinal: true }]\n---\nGo.",
      2,
      /"optinal" is not a key of a.md. Did you mean "optional"/,
    ],
    ["---\ninputs: [{ path: a.md, encoding: ansi }]\n---\nGo.", 2, /"ansi" is not a known encoding/],
    ["---\nreview: true\nmodle: fast\n---\nGo.", 3, /Did you mean "model"/],
    ["---\nreview: maybe\n---\nGo.", 2, /true or false/],
    ["---\nmodel: a\nmodel: b\n---\nGo.", 3, /not valid YAML/],
  ])("bad front matter is a warning with its line: %j", async (text, line, message) => {
    expect((await stage(text)).contract.warnings).toMatchObject([{ line, message: expect.stringMatching(message) }]);
  });
});

test("a declared stage gets five layers, with a pointer followed to the identity", async () => {
  const files = { "CLAUDE.md": "See `AGENTS.md`.", "AGENTS.md": "You edit briefs.", "CONTEXT.md": "Two stages." };
  const { parts, contract } = await withInputs("- notes.md\n- voice.md", files);
  expect(parts.map(({ layer }) => layer)).toEqual([0, 1, 2, 3, 4]);
  expect(assemble(parts).system).toBe("You edit briefs.\n\nTwo stages.");
  expect(JSON.parse(JSON.stringify(contract))).toStrictEqual(contract);
});

test.each([
  ["over 50,000 characters", `${"word ".repeat(10_000)}\n`],
  ["nested too deeply", `${">".repeat(20_000)} x\n`],
])("a contract %s is sent whole, and read only up to there", async (why, filler) => {
  const { contract, parts, paths } = await withInputs(`- voice.md\n\n${filler}\n- unused.md`);
  expect(contract.warnings).toMatchObject([{ line: 7, message: expect.stringContaining(why) }]);
  expect([paths, parts[0].text.includes("unused.md")]).toEqual([[VOICE], true]);
});

test("underlined headings are sections, and commented ones are not", async () => {
  const files = {
    [VOICE]:
      "---\ntitle: Voice\n---\nIntro\n\nTone\n----\nWarm.\n\n<!--\n## Old\n-->\nStill.\n\n---\n\n## Length\nShort.",
  };
  const { parts } = await withInputs("- `voice.md` § Tone", files);
  expect(parts.at(-1).text).toBe("Tone\n----\nWarm.\n\n<!--\n## Old\n-->\nStill.\n\n---\n");
});

test("a new folder that several contracts name is the workspace's, so one stage finds what another wrote", async () => {
  const { contract } = await withInputs("- `specs/plan.md`", {
    "stages/01-notes/CONTEXT.md": "## Outputs\n- `specs/plan.md`",
  });
  expect(contract.inputs).toMatchObject([{ path: "specs/plan.md", producer: "01-notes" }]);
});

test("a path from above the workspace that leads back into it needs no repository", async () => {
  const dir = tempDir({
    "docs/flow/stages/1/CONTEXT.md": "## Inputs\n- `docs/flow/shared/a.md`",
    "docs/flow/shared/a.md": "A",
  });
  expect((await load(`${dir}/docs/flow`)).paths).toEqual(["shared/a.md"]);
});

import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { KEYS, startStepwell, stepwell } from "../../cli/support.js";
import { tempDir } from "../../support/files.js";
import { modelServer } from "../../support/model-server.js";

const BRAND = `# {{NAME}}

| Tone | {{TONE}} |

Pitch: {{PITCH}}
Dated {{DATE}}, <b style={{ color }}>.

1. {{TOPIC_1}}
2. {{TOPIC_2}}

{{?THIRD}}

## {{TOPIC_3}}
{{TOPIC_3_ANGLE}} for {{NAME}}

{{/THIRD}}
`;

const structured = {
  "setup/questionnaire.md": `# Setup

### Q1: What is the name?
- Placeholder: \`{{NAME}}\`
- Files: \`shared/brand.md\`
- Required: yes
- Derived from this: \`{{PITCH}}\`

### Q2: Which tone?
- Placeholder: \`{{TONE}}\`
- Type: selection
- Options: Dry (no jokes, ever), Warm
- Default: Warm

### Q3: Up to three topics?
- Placeholders: \`{{TOPIC_1}}\` through \`{{TOPIC_3}}\`, and for each \`{{TOPIC_N_ANGLE}}\`

### Q4: Publish as well?
- Type: yes/no
- If YES: Keep \`{{?PUBLISH}}\`.
- If NO: Remove \`stages/02-publish/\` entirely. Remove \`{{?PUBLISH}}\` from \`CONTEXT.md\`.
`,
  "CONTEXT.md": "Draft first.\r\n{{?PUBLISH}}\r\nThen publish.\r\n{{/PUBLISH}}\r\n",
  "shared/brand.md": BRAND,
  "stages/01-draft/CONTEXT.md": "Write for {{NAME}}.",
  "stages/02-publish/CONTEXT.md": "Publish it.",
};

const read = (cwd, path) => readFileSync(join(cwd, path), "utf8");
const setUp = (cwd, answers, flags = [], env = {}) =>
  stepwell(["setup", "--input", JSON.stringify(answers), "--json", ...flags], { cwd, env });

describe("a questionnaire with fields", () => {
  test("answers fill placeholders, settle sections and remove a stage, and the originals are kept", async () => {
    const cwd = tempDir(structured);
    const { json } = await setUp(cwd, { Q1: "Acme $& {{TONE}}", Q3: "Pumps", Q4: false });
    expect(json).toMatchObject({ applied: true, removals: ["stages/02-publish"], unfilled: ["PITCH"], undecided: [] });
    expect(read(cwd, "shared/brand.md")).toBe(
      "# Acme $& {{TONE}}\n\n| Tone | Warm |\n\nPitch: {{PITCH}}\nDated {{DATE}}, <b style={{ color }}>.\n\n1. Pumps\n\n",
    );
    expect(read(cwd, "CONTEXT.md")).toBe("Draft first.\r\n");
    expect(existsSync(join(cwd, "stages/02-publish"))).toBe(false);
    for (const path of ["CONTEXT.md", "shared/brand.md", "stages/02-publish/CONTEXT.md"])
      expect(read(cwd, `${json.originals}/${path}`)).toBe(structured[path]);
  });

  test("Files reaches a template among the outputs, takes a loose answer, and is compared with the workspace", async () => {
    const template = "stages/01-draft/output/template.md";
    const cwd = tempDir({
      "setup/questionnaire.md": `### Q1: Name?
- Placeholder: \`{{NAME}}\`
- Files: \`${template}\` (not \`other.md\`), \`cover.tex\`, \`theme.js\`, \`gone.md\`

### Q2: Which words do you avoid?
- Files:
  - shared/voice.md
`,
      ...Object.fromEntries([template, "cover.tex", "back.tex", "theme.js"].map((path) => [path, "{{NAME}}"])),
      "shared/voice.md": "# Voice\n",
      "stages/01-draft/CONTEXT.md": "Write for {{NAME}}.",
    });
    const { json } = await setUp(cwd, { Q1: "Acme", Q2: "Synergy" });
    expect([template, "cover.tex", "back.tex", "theme.js"].map((path) => read(cwd, path))).toEqual([
      "Acme",
      "Acme",
      "{{NAME}}",
      "{{NAME}}",
    ]);
    expect(read(cwd, "shared/voice.md")).toMatch(/avoid\?\*\* Synergy\n$/);
    expect(json.warnings).toEqual([
      "Q1 lists theme.js, which setup does not change. Fill it in yourself.",
      "Q1 lists gone.md, which does not exist.",
      "Q1 does not list stages/01-draft/CONTEXT.md, but {{NAME}} is filled in there too.",
    ]);
    expect((await stepwell(["setup", "--dry-run", "--json"], { cwd })).json.questions).toEqual([]);
  });

  test("a second setup asks only for what is left, and keeps its own originals", async () => {
    const cwd = tempDir(structured);
    await setUp(cwd, { NAME: "Acme", TONE: "dry", Q3: ["A", "B", "C"], Q4: "yes" });
    expect(read(cwd, "CONTEXT.md")).toBe("Draft first.\r\nThen publish.\r\n");
    const left = await stepwell(["setup", "--dry-run", "--json"], { cwd });
    expect(left.json).toMatchObject({ questions: [], placeholders: ["PITCH", "TOPIC_3_ANGLE"] });
    const { json } = await setUp(cwd, { PITCH: "We dig.", TOPIC_3_ANGLE: "Cheap" });
    expect(json).toMatchObject({ unfilled: [], originals: "setup/.originals/2" });
    expect(read(cwd, "shared/brand.md")).toMatch(/## C\nCheap for Acme\n$/);
  });

  test("a model derives the rest, once for the preview and the change together", async () => {
    const cwd = tempDir(structured);
    const server = await modelServer({ json: { PITCH: "Acme digs." } });
    const answers = { Q1: "Acme", Q3: "Pumps, wells", Q4: "no" };
    const preview = await setUp(cwd, answers, ["--dry-run"], server.env);
    expect(preview.json.changes.find(({ path }) => path === "shared/brand.md").diff).toContain("+Pitch: Acme digs.");
    expect(read(cwd, "shared/brand.md")).toBe(BRAND);
    await setUp(cwd, answers, [], server.env);
    expect(read(cwd, "shared/brand.md")).toContain("Pitch: Acme digs.");
    expect(server.requests).toHaveLength(1);
  });

  test.each([
    [{ Q3: "Pumps" }, /need an answer:\n {2}Q1: What is the name/],
    [{ Q1: "Acme", Q2: "Loud" }, /Choose one of: Dry, Warm/],
    [{ Q1: "Acme", Q4: "perhaps" }, /Q4 takes yes or no/],
    [{ Q1: "Acme", Q3: ["a", "b", "c", "d"] }, /at most 3 values/],
    [{ NAEM: "Acme" }, /Did you mean "NAME"/],
    [["Acme"], /must be an object/],
  ])("the answers %j are refused, and nothing changes", async (answers, message) => {
    const cwd = tempDir(structured);
    const { code, json } = await setUp(cwd, answers);
    expect([code, json.error.message]).toEqual([2, expect.stringMatching(message)]);
    expect(read(cwd, "shared/brand.md")).toBe(BRAND);
  });

  test("a file with a placeholder that does not decode is refused by its line, and nothing changes", async () => {
    const latin = (text) => Buffer.from(text, "latin1");
    const cwd = tempDir({ ...structured, "shared/a.csv": latin("café"), "shared/cv.md": latin("{{NAME}}\nRésumé") });
    const { json } = await setUp(cwd, { Q1: "Acme" }, ["--no-derive"]);
    expect(json.error.message).toMatch(/shared\/cv\.md.*line 2/);
    expect(read(cwd, "shared/brand.md")).toBe(BRAND);
  });

  test("in a terminal it is a form, with a preview before anything changes", async () => {
    const cwd = tempDir(structured);
    const form = startStepwell(["setup"], { cwd, terminal: true });
    await form.reply(/Q1: What/, "Acme", KEYS.enter);
    await form.reply(/Q2: Which/, KEYS.down, KEYS.enter);
    await form.reply(/Q3: Up to/, "Pumps", KEYS.enter);
    await form.reply(/Q4: Publish/, "y");
    await form.reply(/still open/, "y");
    await form.reply(/PITCH/, "We dig.", KEYS.enter);
    await form.until(/\+Pitch: We dig/);
    expect(read(cwd, "shared/brand.md")).toBe(BRAND);
    await form.reply(/Make these changes/, "y");
    expect((await form.done).code).toBe(0);
    expect(read(cwd, "shared/brand.md")).toMatch(/^# Acme\n\n\| Tone \| Dry \|\n\nPitch: We dig/);
  });

  test("nothing outside the workspace is changed or removed", async () => {
    const questionnaire =
      "### Q1: Name?\n- Placeholder: `{{NAME}}`\n### Q2: Tidy?\n- Type: yes/no\n- If YES: Remove `../mine.md`";
    const root = tempDir({
      "mine.md": "{{NAME}}",
      "ws/setup/questionnaire.md": questionnaire,
      "ws/stages/1/CONTEXT.md": "{{NAME}}",
    });
    const cwd = join(root, "ws");
    symlinkSync(join(root, "mine.md"), join(cwd, "link.md"));
    expect((await setUp(cwd, { Q2: "yes" })).json.error.message).toMatch(/outside the workspace/);
    await setUp(cwd, { Q1: "Acme" });
    expect([read(root, "mine.md"), read(cwd, "stages/1/CONTEXT.md")]).toEqual(["{{NAME}}", "Acme"]);
  });
});

describe("a questionnaire in prose", () => {
  test("questions are paired with placeholders, and a default may follow from another answer", async () => {
    const cwd = tempDir({
      "setup/questionnaire.md":
        "1. What is the project name?\n2. Where does it live?\n3. Where are the docs? (default: `{{ROOT}}/docs`)\n\nDerived:\n- `{{ROOT}}` and `{{DOCS}}` from Q2 and Q3\n",
      "_config/project.md": "| {{PROJECT_NAME}} | {{ROOT}} | {{DOCS}} |\n",
      "stages/1/CONTEXT.md": "Go.",
    });
    await setUp(cwd, { 1: "A|B\nC", 2: "app" });
    expect(read(cwd, "_config/project.md")).toBe("| A\\|B<br>C | app | app/docs |\n");
  });

  test("answers that fill no placeholder go into the file that it names", async () => {
    const cwd = tempDir({
      "setup/questionnaire.md":
        "Write the answers into `shared/client.md`.\n\n## 1. Client\n\n1. Who is the client?\n2. Any deadline?\n",
      "shared/client.md": "# Client\n\n<!-- SETUP PLACEHOLDER: not filled in yet -->\n",
      "stages/1/CONTEXT.md": "Go.",
    });
    await setUp(cwd, { Q1: "The water board" });
    await setUp(cwd, { Q2: "May" });
    expect(read(cwd, "shared/client.md")).toMatch(
      /^# Client\n\n## Setup answers\n\n- \*\*Who is the client\?\*\* The water board\n+- \*\*Any deadline\?\*\* May\n$/,
    );
    expect((await stepwell(["setup"], { cwd })).stdout).toBe("There is nothing to set up.\n");
  });
});

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { boundaryOf, matches, readablePath } from "../../../src/workspaces/contracts/index.js";
import { tempDir } from "../../support/files.js";
import { load } from "./support.js";

const reading = (...paths) => ({ "stages/1/CONTEXT.md": `## Inputs\n${paths.map((path) => `- ${path}\n`).join("")}` });

describe("files as people save them", () => {
  const contract = '---\nmodel: fast\n---\n## Inputs\n\n| File | Scope |\n|---|---|\n| `shared/rules.md` | "Café" |\n';
  const rules = "## Café\nYes.\n\n## Other\nNo.\n";

  test.each([
    ["a BOM", (text) => `\ufeff${text}`],
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
    ["UTF-16, big end first", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ])("%s gives the same contract and parts", async (_, save) => {
    const clean = await load({ "stages/1/CONTEXT.md": contract, "shared/rules.md": rules });
    const saved = await load({ "stages/1/CONTEXT.md": save(contract), "shared/rules.md": save(rules) });
    expect(saved.parts.at(-1).text).toBe("## Café\nYes.\n");
    expect([saved.contract, saved.parts]).toEqual([clean.contract, clean.parts]);
  });

  test.each([
    ["`shared/Règles de style.md`".normalize("NFD"), "NFC"],
    ["Rules: shared/règles de style.md (always)", "NFD"],
    ["[Rules](../../shared/R%C3%A8gles%20de%20style.md)", "NFD"],
  ])("%s finds a name with accents and spaces saved as %s", async (written, form) => {
    const { parts } = await load({ ...reading(written), ["shared/Règles de style.md".normalize(form)]: "Oui." });
    expect(parts.at(-1).text).toBe("Oui.");
  });

  test("images and PDFs are files, and any other binary gets a clear message", async () => {
    const { parts, missing } = await load({
      ...reading("a.png", "b.pdf", "c.zip"),
      "a.png": Buffer.from("\x89PNG\r\n\x1a\n\0", "latin1"),
      "b.pdf": "%PDF-1.4\nall ASCII",
      "c.zip": Buffer.from("PK\x03\x04\0\0\xff", "latin1"),
    });
    expect(parts.slice(1).map(({ mediaType }) => mediaType)).toEqual(["image/png", "application/pdf"]);
    expect(missing).toMatchObject([
      { reason: "unreadable", line: 4, message: expect.stringMatching(/c\.zip is not text.*Save it as/) },
    ]);
  });

  test("a folder of too many files is refused with the limit", async () => {
    const many = Object.fromEntries(Array.from({ length: 201 }, (_, at) => [`shared/${at}.md`, "x"]));
    expect((await load({ ...reading("shared/"), ...many })).missing[0].message).toMatch(
      /201 files, and the limit is 200/,
    );
  });

  test("a pattern of many holes is matched without backtracking", () => {
    expect(matches(`${"[a]*".repeat(40)}x`, "a".repeat(200))).toBe(false);
  });
});

describe("a stranger's workspace", () => {
  const repository = (...paths) => {
    const dir = tempDir({
      "outside.md": "SECRET",
      "repo/.git/config": "SECRET",
      "repo/.env": "SECRET",
      "repo/CLAUDE.md": "Identity.",
      "repo/core/rules.md": "Rules.",
      "repo/ws/.env": "SECRET",
      "repo/ws/.env.local": "SECRET",
      "repo/ws/.stepwell/token.txt": "SECRET",
      "repo/ws/shared/a.md": "A.",
      "repo/ws/stages/1/CONTEXT.md": reading(...paths)["stages/1/CONTEXT.md"],
    });
    const ws = join(dir, "repo/ws");
    symlinkSync(join(dir, "outside.md"), join(ws, "shared/out.md"));
    symlinkSync(join(ws, ".env"), join(ws, "shared/env.md"));
    symlinkSync(dir, join(ws, "shared/up"), "junction");
    symlinkSync(join(ws, "shared"), join(ws, "shared/again"), "junction");
    return ws;
  };

  test.each([
    "`.env`",
    "../../.ENV.local",
    "../../.stepwell/token.txt",
    "`/.git/config`",
    "../../../.env",
    "../../../../outside.md",
    "shared/out.md",
    "shared/env.md",
    "shared/up/outside.md",
  ])("%s is refused, even once trusted", async (path) => {
    const { parts, missing } = await load(repository(path), { trusted: true });
    expect(JSON.stringify(parts)).not.toContain("SECRET");
    expect(missing).toMatchObject([{ reason: "refused", required: true }]);
  });

  test("folders and globs pass over what is private or leads outside", async () => {
    const { paths, warnings } = await load(repository("`shared/`", "`../../.*`", "`../../.*/*`"));
    expect(paths).toEqual(["shared/a.md"]);
    expect(warnings).toHaveLength(2);
  });

  test("its repository is read only once it is trusted", async () => {
    const dir = repository("`/core/rules.md`");
    const wary = await load(dir);
    expect(wary.parts.map(({ layer }) => layer)).toEqual([2]);
    expect(wary.missing).toMatchObject([{ reason: "refused", message: expect.stringContaining("stepwell trust") }]);
    const { parts } = await load(dir, { trusted: true });
    expect(parts.map(({ path }) => path)).toEqual(["../CLAUDE.md", "stages/1/CONTEXT.md", "../core/rules.md"]);
  });

  test("a link that leads outside is refused before its target exists", () => {
    const dir = tempDir({ "ws/a.md": "" });
    symlinkSync(join(dir, "later.md"), join(dir, "ws/link.md"));
    expect(() => readablePath(boundaryOf(join(dir, "ws"), true), "link.md")).toThrow(/leads outside/);
  });
});

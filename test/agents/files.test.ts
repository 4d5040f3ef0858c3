import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { agent, fileTools, step, tool, workflow } from "stepwell";
import { expect, test } from "vitest";
import { tempDir, writeFiles } from "../support/files.js";
import { calling, inMemory, resultsIn, withModel } from "./support.js";

/** A project with file tools, and a function that gives a call's result or its error's message. */
async function project(files = {}) {
  const dir = tempDir({ "notes/a.md": "Pump one\nVALVE two", "private.txt": "hidden", "out/.keep": "", ...files });
  const engine = await inMemory({ dir, tools: fileTools({ read: ["notes"], write: ["out"] }) });
  const flow = workflow("call", ([name, args]) => tool(name, args));
  const call = (name, args) => engine.run(flow, [name, args]).then((run) => run.output ?? run.error.message);
  return { dir, call };
}

test("files are listed, searched and read as people really save them", async () => {
  const { call } = await project({
    "notes/sub/é b.txt": Buffer.from("\uFEFFA valve\r\n", "utf16le"),
    "notes/x.bin": Buffer.from([0, 1, 0, 0, 2]),
  });
  expect((await call("list_files", { path: "notes" })).files).toEqual([
    "notes/a.md",
    "notes/sub/é b.txt",
    "notes/x.bin",
  ]);
  expect((await call("search_files", { text: "Valve" })).matches).toEqual([
    { path: "notes/a.md", line: 2, text: "VALVE two" },
    { path: "notes/sub/é b.txt", line: 1, text: "A valve" },
  ]);
  expect(await call("read_file", { path: "notes\\sub\\é b.txt" })).toBe("A valve\n");
  expect(await call("read_file", { path: "notes/x.bin" })).toContain("not a text file");
  expect(await call("read_file", { path: "notes/none.md" })).toContain('There is no "notes/none.md"');
});

test("a long file comes in parts", async () => {
  const { call } = await project({ "notes/long.txt": `${"a".repeat(50_000)}the end` });
  expect(await call("read_file", { path: "notes/long.txt" })).toMatch(/a\n\[The file goes on at offset 50000\.\]$/);
  expect(await call("read_file", { path: "notes/long.txt", offset: 50_000 })).toBe("the end");
});

test("nothing outside the folders, and nothing private inside them, is read, listed or found", async () => {
  const { dir, call } = await project({
    "notes/.env": "hidden",
    "notes/.git/config": "hidden",
    "notes-old/b.md": "hidden",
  });
  symlinkSync(join(dir, "private.txt"), join(dir, "notes/link.md"));
  symlinkSync(join(dir, "notes/.env"), join(dir, "notes/env.md"));
  symlinkSync(dir, join(dir, "notes/up"));
  symlinkSync(join(dir, "notes"), join(dir, "notes/loop"));
  const paths = ["private.txt", "notes/../private.txt", join(dir, "private.txt"), "notes-old/b.md", "notes/link.md"];
  for (const path of [
    ...paths,
    "notes/up/private.txt",
    "notes/.env",
    "notes/.ENV",
    "notes/.envrc",
    "notes/env.md",
    "notes/.git/config",
  ])
    expect(await call("read_file", { path }), path).toContain("is outside the folders");
  expect((await call("list_files", {})).files).toEqual(["notes/a.md", "out/.keep"]);
  expect((await call("search_files", { text: "hidden" })).matches).toEqual([]);
});

test("writes stay in the folders for writing, whatever links are there", async () => {
  const { dir, call } = await project();
  symlinkSync(join(dir, "notes"), join(dir, "out/notes"));
  symlinkSync(join(dir, "planted.txt"), join(dir, "out/broken.txt"));
  for (const path of [
    "notes/a.md",
    "out/notes/new/b.md",
    "out/../x",
    "out/.stepwell/x",
    "out/stepwell.config.ts",
    "out",
  ])
    expect(await call("write_file", { path, content: "x" }), path).toContain("is outside the folders");
  await call("write_file", { path: "out/broken.txt", content: "x" });
  expect(existsSync(join(dir, "planted.txt"))).toBe(false);
  expect(await call("write_file", { path: "out/new/b.md", content: "é" })).toEqual({ path: "out/new/b.md", bytes: 2 });
  expect(readdirSync(join(dir, "out/new"))).toEqual(["b.md"]);
});

test("a file that an agent wrote is kept when it then says Done", async () => {
  const dir = tempDir();
  const { engine } = await withModel([calling("write_file", { path: "out/brief.md", content: "The brief." }), "Done"], {
    dir,
  });
  const flow = workflow("write", () => agent("write", { prompt: "Write.", tools: fileTools({ write: ["out"] }) }));
  expect((await engine.run(flow, undefined)).output).toBe("Done");
  expect(readFileSync(join(dir, "out/brief.md"), "utf8")).toBe("The brief.");
});

test("an agent that reads files is redone when a step before it changes", async () => {
  const dir = tempDir({ "notes/a.md": "old" });
  const { engine } = await withModel(
    (request) => resultsIn(request)[0] ?? calling("read_file", { path: "notes/a.md" }),
    { dir },
  );
  const flow = workflow("read", async () => {
    await step("fetch", () => 1);
    return agent("read", { prompt: "Read.", tools: fileTools({ read: ["notes"] }) });
  });
  const { id, output } = await engine.run(flow, undefined);
  writeFiles(dir, { "notes/a.md": "new" });
  await engine.edit(id, "fetch", 2);
  expect([output, (await engine.wait(id)).output]).toEqual(["old", "new"]);
});

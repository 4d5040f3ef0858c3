import { describe, expect, test } from "vitest";
import { load } from "./contracts/support.js";
import { A, ALLOWED, B, bench, contract, declared, jobOf, out, scripted, writing } from "./support.js";

const table = (row) => `| Artifact | Location | Format |\n|---|---|---|\n| ${row} |`;

/** Each output by its path from the stage, with `?` if it is optional, `|` if it is a choice and `+` if it is added to. */
async function outputsOf(text, front = "") {
  const { contract: read } = await load({ [contract(A)]: `${front}# A\n\n## Outputs\n\n${text}\n` });
  const marks = ({ required, oneOf, append }) =>
    (oneOf !== undefined ? "|" : required ? "" : "?") + (append ? "+" : "");
  return read.outputs.map((output) => output.path.replace(`stages/${A}/output/`, "") + marks(output)).join(" ");
}

test.each([
  ["- `a.md`, or `b.md`", "a.md| b.md|"],
  ["- a.md or b.md -> output/", "a.md| b.md|"],
  ["- `output/a.md` if it passes, or `output/b.md` if not", "a.md| b.md|"],
  ["- Either `a.md` or `b.md`\n- `c.md`", "a.md| b.md| c.md"],
  ["- `a.md`\n- OR `b.md`", "a.md| b.md|"],
  ["One of:\n\n- `a.md`\n- `b.md`", "a.md| b.md|"],
  ["- `c.md`\n- One of the following:\n  - `a.md`\n  - `b.md`", "c.md a.md| b.md|"],
  ["- If hired: `a.md`\n- If not: `b.md`", "a.md| b.md|"],
  ["- `c.md`\n- `a.md` (if hired)\n- `b.md` (otherwise)", "c.md a.md| b.md|"],
  [table("Letter | `output/a.md` or `output/b.md` | Markdown"), "a.md| b.md|"],
  ["- `a.md`, `b.md` or `c.md`", "a.md| b.md| c.md|"],
  ["- `a.md` oder `b.md`", "a.md| b.md|"],
  ["- `c.md`\n- `a.md` or `b.md` (optional)", "c.md a.md? b.md?"],
  ["- `a.md`: a summary of `b.md` or `c.md`", "a.md"],
  ["- `a.md`\n- `b.md`: what we do if not approved, or anything else", "a.md b.md"],
  ["- `output/app`", "app/"],
  [table("Code | output/[slug] | Directory"), "[slug]/"],
  [table("Code | `src` | A folder"), "src/"],
  ["- A folder of code", ""],
  ["- `../../../src/`", "src/"],
  ["- `output/app/`\n  - `README.md`\n  - the source code", "app/ app/README.md"],
  ["- `output/Makefile`", "Makefile"],
  ["- A summary of the folder", "output.md"],
  ["- ../../log.md (append, never overwrite)", "log.md+"],
  ["- Append to `../../log.md`", "log.md+"],
  ["- `../../log.md`: add one entry at the end", "log.md+"],
  [table("Log | `../../log.md` | Append-only"), "log.md+"],
  ["- `a.md`, and `../../log.md` (append)", "a.md log.md+"],
  ["- `../../log.md`\n\n## Process\n\n1. Append the decision to `log.md`.", "log.md+"],
  [table("Updated sheet | `../../log.md` | Findings appended, and a new count"), "log.md"],
  ["- `../../log.md` (do not append; replace it)", "log.md"],
  ["- `a.md`: the report, with the sources appended", "a.md"],
  ["- `a.md`\n\n## Process\n\n1. Append the sources to `a.md`.", "a.md"],
  ["- `appendix.md`: the appendix", "appendix.md"],
])("%j declares %j", async (text, outputs) => {
  expect(await outputsOf(text)).toBe(outputs);
});

test("front matter says the same", async () => {
  const front = '---\noutputs: ["a.md or b.md", { path: ../../log.md, append: true }, "../../l.md (append)"]\n---\n';
  expect(await outputsOf("", front)).toBe("a.md| b.md| log.md+ l.md+");
});

describe("a choice of outputs", () => {
  const LETTER = { [contract(A)]: declared("a", [], ["`offer.md`, or `rejection.md`"]) };
  const choosing = (...names) => {
    const script = writing((_request, take) => ({ [names[take - 1]]: `Dear Ann ${take}` }));
    return (request) => (jobOf(request) === "a" ? script(request) : "Sent.");
  };

  test.each([
    ["plain", "JOB b"],
    ["declared", declared("b", [`\`../${A}/output/offer.md\` or \`../${A}/output/rejection.md\``], ["`b.md`"])],
  ])("is done with one, which a %s stage reads, and a redo that chooses the other removes it", async (_kind, text) => {
    const { ws, read, server } = await bench({ ...LETTER, [contract(B)]: text }, choosing("rejection.md", "offer.md"));
    expect((await ws.runAll()).run.status).toBe("completed");
    expect(server.requests[0].text).toContain(`${out(A, "offer.md")} or ${out(A, "rejection.md")}`);
    expect(server.requests[2].text).toContain("Dear Ann 1");
    await ws.next({ stage: A });
    expect([read(out(A, "offer.md")), read(out(A, "rejection.md"))]).toEqual(["Dear Ann 2", undefined]);
  });

  test("a stage that reads only the one that was not chosen does not run on nothing", async () => {
    const reader = declared("b", [`\`../${A}/output/offer.md\``], ["`b.md`"]);
    const { ws, states } = await bench({ ...LETTER, [contract(B)]: reader }, choosing("rejection.md"));
    await ws.runAll();
    expect(await states()).toEqual(["done", "asking"]);
  });

  test("is not done with neither, and a bare reply is taken for neither", async () => {
    const { ws } = await bench(LETTER, "Dear Ann");
    expect((await ws.next()).run.error.message).toMatch(/offer.md or .*rejection.md/);
  });

  test("is adopted from one that a person wrote, and a revision may change it", async () => {
    expect(await (await bench({ ...LETTER, [out(A, "rejection.md")]: "No." })).states()).toEqual(["done"]);
    const audited = { [contract(A)]: `${LETTER[contract(A)]}\n## Audit\n\n- Fair: it fits the scores\n` };
    const verdict = (passed) => ({ json: { checks: [{ number: 1, passed, note: "" }] } });
    const block = (name) => `<file path="${name}">\nDear Ann\n</file>`;
    const { ws, stages } = await bench(audited, [
      block("offer.md"),
      verdict(false),
      block("rejection.md"),
      verdict(true),
    ]);
    await ws.next();
    expect((await stages())[0].outputs).toEqual([out(A, "rejection.md")]);
  });
});

describe("a folder as the output", () => {
  const CODE = { "app/main.py": "print(1)\n", "app/pkg/__init__.py": "", "app/page.html": "Hello {{ name }}\n" };

  test("holds every file as it was written, which the next stage reads and a reset removes", async () => {
    const script = writing(() =>
      Object.fromEntries(Object.entries(CODE).map(([path, text]) => [`output/${path}`, text])),
    );
    const files = { [contract(A)]: declared("a", [], ["`output/app` (the code)"]), [contract(B)]: "JOB b" };
    const { ws, read, server, states } = await bench(files, (request) =>
      jobOf(request) === "a" ? script(request) : "Fine.",
    );
    await ws.runAll();
    expect(Object.keys(CODE).map((path) => read(out(A, path)))).toEqual(Object.values(CODE));
    expect([server.requests[2].text, await states()]).toEqual([expect.stringContaining("print(1)"), ["done", "done"]]);
    await ws.reset();
    expect(Object.keys(CODE).filter((path) => read(out(A, path)) !== undefined)).toEqual([]);
  });

  test("is not made of a reply that only quotes code", async () => {
    const replies = ["Here:\n\n```python\nprint(1)\n```", '<file path="output/app/main.py">\nprint(1)\n</file>'];
    const { ws, stages } = await bench({ [contract(A)]: declared("a", [], ["`output/app/`"]) }, replies);
    await ws.next();
    expect((await stages())[0].outputs).toEqual([out(A, "app/main.py")]);
  });

  test("comes whole from a script", async () => {
    const source =
      'fs.mkdirSync("output/app/a", { recursive: true }); fs.writeFileSync("output/app/a/b.py", ""); fs.writeFileSync("output/app/run.bat", "dir\\r\\n")';
    const { ws, read } = await bench(scripted(A, source, ["`output/app`"]), "", ALLOWED);
    await ws.next();
    expect([read(out(A, "app/a/b.py")), read(out(A, "app/run.bat"))]).toEqual(["", "dir\r\n"]);
  });
});

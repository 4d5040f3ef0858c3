import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { stepwell } from "../../test/cli/support.js";
import { tempDir } from "../../test/support/files.js";
import { modelServer } from "../../test/support/model-server.js";
import { convert, pdfText, withOffice } from "../../test/support/office.js";

const office = withOffice();

const NO_LETTERHEAD = "Not carried over from brief.docx: its page header, its page footer.";
const FACTS = "- Mill Lane sold £4,310, down 22.8% (sales.xlsx).";
const BRIEF = `# Week of 1 March

Decide by **12 March** whether to take the hotel's order.

## Sales

| Shop | This week | Change |
| --- | --- | --- |
| Mill Lane | £4,310 | -22.8% |
`;

async function afterBothStages() {
  const cwd = tempDir();
  cpSync(import.meta.dirname, cwd, { recursive: true, filter: (path) => !/[\\/](\.stepwell|output)$/.test(path) });
  const model = await modelServer([FACTS, BRIEF]);
  const call = async (...args: string[]) => {
    const result = await stepwell(args, { cwd, env: model.env });
    expect(result).toMatchObject({ code: 0 });
    return result;
  };
  await call("next");
  await call("next");
  const states = async () => (await call("status", "--json")).json.stages.map(({ state }) => state);
  return { cwd, call, states, requests: model.requests, brief: join(cwd, "stages/02_brief/output/brief.docx") };
}

/** Changes a text inside a Word or Excel file. */
function edited(path: string, from: string, to: string) {
  const parts = Object.entries(unzipSync(readFileSync(path))).map(([name, bytes]) => [
    name,
    name.endsWith(".xml") ? strToU8(strFromU8(bytes).replace(from, to)) : bytes,
  ]);
  return zipSync(Object.fromEntries(parts));
}

test("the model gets all four documents as their readers see them, and a changed figure makes the facts stale", async () => {
  const { cwd, call, states, requests } = await afterBothStages();
  const sent = requests[0].text;
  for (const fact of ["£1,180", "£4,310", "-22.8%", "2027-03-01", "£23.10", "café from 5 April", "Sourdough loaf"])
    expect(sent).toContain(fact);
  expect(sent).not.toContain("£950");
  expect(requests[1].text).toContain(FACTS);

  const sales = join(cwd, "input/sales.xlsx");
  writeFileSync(sales, edited(sales, "<v>4310</v>", "<v>4130</v>"));
  expect((await states())[0]).toBe("stale");
  expect((await call("export", "--to", "brief.html")).stderr).toMatch(
    new RegExp(`02_brief may be stale.*${NO_LETTERHEAD}`, "s"),
  );
});

office.test("the brief is on the letterhead, and an edit in an office program reaches the PDF", async () => {
  const { cwd, call, states, requests, brief } = await afterBothStages();
  expect(await pdfText(await convert("brief.docx", readFileSync(brief), "pdf"))).toMatch(
    /TERN BAKERY.*Week of 1 March.*Mill Lane +£4,310 +-22.8%.*For the owners only/s,
  );

  const mine = await convert("brief.docx", edited(brief, "12 March", "11 March"), "docx");
  const minutes = join(cwd, "input/managers-meeting.docx");
  writeFileSync(brief, mine);
  writeFileSync(minutes, await convert("minutes.docx", readFileSync(minutes), "docx"));
  await call("next");
  expect([await states(), requests.length, readFileSync(brief).equals(mine)]).toEqual([["done", "done"], 2, true]);
  expect((await call("export", "--to", "brief.pdf", "--json")).json.warnings).toEqual([NO_LETTERHEAD]);
  expect(await pdfText(readFileSync(join(cwd, "brief.pdf")))).toMatch(/Decide by 11 March.*Mill Lane +£4,310/s);
});

// Writes 30 made-up essays as Word files: node write-essays.mjs FOLDER
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromMarkdown } from "stepwell/documents";

const PUPILS = `ann bo cara dev eli fay gus hana ivo jo kai lena max nia omar
  pia quin rui sam tess uma vic wen xan yara zoe abel bea cy dora`.split(/\s+/);

const POSITIONS = ["The high street should be closed to cars.", "The high street should stay open to cars."];
const REASONS = [
  ["The air would be cleaner.", "Children could walk to school.", "Cafés could put tables outside."],
  ["Shops need passing trade.", "Older people cannot walk far.", "The traffic would only move to our road."],
];
const EVIDENCE = [
  "",
  "My aunt runs the bakery, and she says the same.",
  "In our class survey, 19 of 28 agreed.",
  "We counted 412 cars in one hour on Saturday.",
  "Everybody knows this.",
];

const [folder = "../essays"] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
for (const [index, pupil] of PUPILS.entries()) {
  const reasons = REASONS[index % 2].slice(0, (index % 3) + 1);
  const body = reasons.map((reason, at) => `${reason} ${EVIDENCE[(index + at) % 5]}`);
  const text = ["# The high street", `Pupil: ${pupil}`, POSITIONS[index % 2], ...body].join("\n\n");
  writeFileSync(join(folder, `${pupil}.docx`), await fromMarkdown(text, { format: "docx" }));
}

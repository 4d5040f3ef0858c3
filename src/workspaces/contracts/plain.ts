/** What a stage reads and writes when its contract does not say. */
import { placeOf } from "./files/patterns.js";
import type { Contract, FileInput, Output, Stage, StageFolder } from "./types.js";
import { withoutVerdict } from "./verdicts.js";

const STUB_LINE = "Replace this line with the stage's instructions: what it reads, what it does and what it returns.";

/** The contract that `init` writes. A stage that still says only this is refused. */
export const stubContract = (stage: string): string => `# ${stage}\n\n${STUB_LINE}\n`;

function isStub(text: string): boolean {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const said = lines.filter((line) => line.trim() !== STUB_LINE);
  return lines.length === 0 || (said.length < lines.length && said.every((line) => line.startsWith("#")));
}

export function plainContract(folder: StageFolder, text: string, previous: Stage | undefined): Contract {
  return {
    kind: "plain",
    stub: isStub(text),
    settings: {},
    inputs: plainInputs(folder, previous),
    exclusions: [],
    outputs: [plainOutput(folder)],
    checkpoints: [],
    checks: [],
    humanChecks: [],
    commands: [],
    warnings: [],
  };
}

export function plainOutput({ outputDir }: StageFolder): Output {
  const path = `${outputDir}/output.md`;
  return { path, shape: "file", holes: [], label: "Output", line: 1, required: true, own: true };
}

export function plainInputs(folder: StageFolder, previous: Stage | undefined): FileInput[] {
  const optional = (path: string, layer: 3 | 4): FileInput => ({
    kind: "file",
    ...placeOf(path),
    written: path,
    layer,
    label: layer === 3 ? "References" : "Material",
    line: 1,
    required: false,
  });
  const references = ["references", `${folder.dir}/references`].flatMap((dir): FileInput[] => [
    optional(`${dir}/*.md`, 3),
    { ...optional(`${dir}/*`, 3), implied: true },
  ]);
  const drops = [...(previous ? [] : ["input/"]), `${folder.dir}/input/`];
  return [
    ...references,
    ...(previous ? outputsAsInputs(previous, 1) : []),
    ...drops.map((path): FileInput => ({ ...optional(path, 4), implied: true })),
  ];
}

/** All that an earlier stage writes, its verdict aside, as the inputs of a later one. */
export function outputsAsInputs(stage: Stage, line: number): FileInput[] {
  const { name, contract } = withoutVerdict(stage);
  return contract.outputs.map(({ path, shape, holes, required, append }) => ({
    kind: "file",
    path,
    shape,
    holes,
    written: path,
    layer: 4,
    label: `The output of ${name}`,
    line,
    required,
    producer: name,
    ...(append && { unnamedLog: true }),
  }));
}

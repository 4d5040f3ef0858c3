/** The steps that put a stage's committed result on disk, and ask where the disk has changed as well. */

import { diffOf } from "../../values/diff.js";
import type { Files } from "../contracts/index.js";
import { carryOut, question, scope } from "../stage/calls.js";
import { type Decision, reruns } from "../state/decisions.js";
import { hashesOf, resultOf, stepOf } from "../state/job.js";
import { jobOf } from "../state/ledger.js";
import { type OpenWorkspace, readLayout } from "../state/location.js";
import { isEmpty, without } from "../state/maps.js";
import { type Contents, savedFiles, withContents } from "../state/results.js";
import { readBack } from "../sync/documents.js";
import type { Result } from "../sync/drift.js";
import { type Hashes, noteOpened } from "../sync/opened.js";
import { stageNamed } from "../sync/sources.js";
import { writeOut } from "../sync/write-out.js";

/** The hashes of what was written, or the files that stood in the way, as a result would hold them. */
type Delivery =
  { written: Record<string, string> } | { contested: Files; documents?: Contents["documents"]; diff: string };

const KEEP_OR_REDO = {
  type: "object",
  properties: { action: { enum: ["keep", "redo"] } },
  required: ["action"],
  additionalProperties: false,
};

/** `marks` are those of the stage's sources. A stage that is left out has none, and what it last opened stays noted. */
export async function deliver(workspace: OpenWorkspace, stage: string, result: Result, marks?: Hashes): Promise<void> {
  const first = await write(workspace, stage, { result, marks }, "write", {});
  if ("written" in first) return;
  const { contested, documents, diff } = first;
  const onDisk = { files: contested, ...(documents && { documents }) };
  const paths = Object.keys(contested);
  const changes = [{ step: stage, reason: "input", edited: true, changed: paths.map((path) => ["files", path]), diff }];
  const reply = await question(
    "conflict",
    stage,
    { stage, on_disk: contested, files: result.files },
    {
      kind: "changed",
      form: "disk-conflict",
      prompt: `${paths.join(", ")} changed on disk while ${stage} got a new result. Keep what is on disk, or redo it with the new result? Both stay in the history.`,
      input: { changes, stage, on_disk: contested, files: result.files },
      schema: KEEP_OR_REDO,
    },
  );
  const isKept = (reply.answer as { action: string }).action === "keep";
  if (!isKept && "written" in (await write(workspace, stage, { result, marks }, "overwrite", savedFiles(onDisk))))
    return;
  await carryOut(
    workspace,
    reply,
    isKept ? keeping(stage, onDisk) : (steps) => reruns(steps, stage, "write", "conflict"),
  );
}

/** `over` is what a person has agreed to have replaced. */
function write(
  workspace: OpenWorkspace,
  name: string,
  { result, marks }: { result: Result; marks: Hashes | undefined },
  kind: string,
  over: Files,
): Promise<Delivery> {
  return scope().call<Delivery>({
    kind,
    mode: "work",
    name: kind,
    key: name,
    args: { stage: name },
    hiddenInputs: true,
    assume: () => ({ written: hashesOf(savedFiles(result)) }),
    async body({ run }) {
      const [job, layout] = [await jobOf(workspace, run.id), await readLayout(workspace)];
      const stage = stageNamed(layout, name);
      const drift = await writeOut(workspace, layout, job, stage, result, over);
      if (marks) await noteOpened(workspace, job, name, result, marks);
      if (isEmpty(drift.contested)) return { written: hashesOf(savedFiles(result)) };
      const { files, documents } = await readBack(layout, drift.contested);
      const parts = Object.entries(files).map(([path, before]) => ({
        path: [path],
        before,
        after: result.files[path],
      }));
      return { contested: files, ...(documents && { documents }), diff: await diffOf(parts) };
    },
  });
}

function keeping(stage: string, onDisk: Contents): Decision {
  return (steps) => {
    const step = stepOf(steps, "stage", stage);
    const result = resultOf(step);
    const contents = {
      files: { ...result?.files, ...onDisk.files },
      documents: { ...without(result?.documents ?? {}, Object.keys(onDisk.files)), ...onDisk.documents },
    };
    const edits = step && result ? [{ step: step.key, value: withContents(result, contents) }] : [];
    return [...edits, ...reruns(steps, stage, "conflict")];
  };
}

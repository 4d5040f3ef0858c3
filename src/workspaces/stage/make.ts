/** Makes a stage's files: by its script, or by checkpoints, a draft, checks and revision. It is workflow code. */

import { formatOf } from "../../documents/index.js";
import { servicesOf } from "../../door/services.js";
import type { Task } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { ownValue } from "../../values/plain.js";
import {
  assemble,
  exampleOf,
  type Files,
  isItem,
  isPackedKind,
  isScript,
  isVerdictFile,
  type Stage,
  withoutVerdict,
} from "../contracts/index.js";
import { type CheckResult, hashFiles, type StageResult } from "../state/job.js";
import { jobOf, rootOf } from "../state/ledger.js";
import { type OpenWorkspace, readLayout } from "../state/location.js";
import { isEmpty, lookUp } from "../state/maps.js";
import { type Guarded, pathRefusal, writeRefusal } from "../state/writing.js";
import { textOfDocument, writeDocument } from "../sync/documents.js";
import { originsOf } from "../sync/sources.js";
import { restore } from "../sync/undo.js";
import { chore, type Making, question, SOME_TEXT, within } from "./calls.js";
import { judge } from "./checks.js";
import { runScript } from "./commands.js";
import { Draft } from "./draft.js";
import { baseOf, fillDraft, withToolsIfAble } from "./drafting.js";
import { type EachMade, fillEach } from "./each.js";
import { beyondInputs, findExisting, logsIn, namedIn, partsWith, textsToSend } from "./existing.js";
import { convertDraft } from "./finishing.js";
import { ownViewsOf } from "./logs.js";
import { checkModel, checkOutputs } from "./model.js";
import { noteOpening } from "./opening.js";
import {
  checkpointNote,
  type Decided,
  decisionNotes,
  editNotes,
  existingNotes,
  feedbackNotes,
  revisionNote,
} from "./prompts.js";
import { namedTools, readers } from "./tools.js";
import { settleVerdict } from "./verdict.js";

const MOST_REVISIONS = 2;

export async function make(given: Making): Promise<StageResult> {
  const { workspace, sources, edits = [] } = given;
  const stage = withoutVerdict(sources.stage);
  const existing = await chore("prepare", {}, ({ run }) =>
    prepare({ ...workspace, context: run.context }, run, sources.stage, given.past?.model),
  );
  const views = await viewsOfLogs(given, existing);
  const texts = isScript(stage)
    ? {}
    : await textsOf(workspace, namedIn(stage, sources.parts, { ...existing, ...views }));
  const parts = partsWith(stage, sources.parts, existing, texts);
  const making = { ...given, sources: { ...sources, stage, parts } };
  const draft = new Draft(stage, existing, views);
  for (const [path, text] of Object.entries(texts)) draft.noteSent(path, text);
  const notes = existingNotes(stage, beyondInputs(parts, texts), Object.keys(views));
  const { checks, segments, holdsEdits } = await fill(making, draft, notes);
  const { files, documents } = draft;
  const paths = Object.keys(files);
  // A link on the way to a file is seen only on disk.
  const refusals = await chore("confine", { paths }, async ({ run }) =>
    refusalsOf(await outputRoot(workspace, run.id), paths),
  );
  if (refusals.length > 0) throw new StepwellError("missing_output", refusals.join("\n"));
  const uncarried = edits.filter(({ diff }) => diff === undefined);
  const lookAt = [
    ...draft.refusals().minor,
    ...uncarried.map(
      ({ path }) => `Your version of ${path} is not text, so it was not carried over. It is in the history.`,
    ),
    ...stage.contract.humanChecks,
  ];
  const unkept = [...draft.unkept].map((path) => ({
    path,
    message: `${path} was not saved. It ${pathRefusal(path) ?? `is hidden. To keep it, list it among the outputs in ${stage.contractPath}`}.`,
  }));
  const notices = [...(sources.notices ?? []), ...draft.omissions, ...unkept];
  const consulted = draft.consulted.filter(({ path }) => !parts.some((part) => part.path === path && !part.section));
  return {
    files,
    ...(!isEmpty(documents) && { documents }),
    from: [...originsOf(making.sources), ...consulted],
    ...draft.openedFiles(),
    ...(checks.length > 0 && { checks: checks.map((check) => ({ ...check, judged: hashFiles(files) })) }),
    ...(notices.length > 0 && { notices }),
    ...(lookAt.length > 0 && { lookAt }),
    ...(await changesOf(workspace, draft)),
    ...(segments && { segments }),
    ...(holdsEdits && { holdsEdits }),
  };
}

/** `existing` are the notes on the files that are there before it. */
async function fill(making: Making, draft: Draft, existing: string[]): Promise<EachMade> {
  const { sources, edits = [] } = making;
  const { settings, each } = sources.stage.contract;
  if (!each) {
    const notes = [...feedbackNotes(making.feedback), ...editNotes(edits)];
    const checks = await (settings.run === undefined
      ? byModel(making, draft, notes, existing)
      : byScript(making, draft, settings.run));
    await settleVerdict(making, draft, notes);
    return { checks, holdsEdits: edits.length > 0 };
  }
  const made = await fillEach(making, draft, existing, byModel);
  insistWhole(draft, "Its calls");
  // The files themselves may be far too long for one call, so the verdict goes by the results.
  const parts = sources.parts.filter((part) => !isItem(each, part));
  const ofVerdict = edits.filter(({ path }) => isVerdictFile(sources.stage, path));
  const said = feedbackNotes(making.feedback.map(({ text }) => ({ text, draft: {} })));
  await settleVerdict({ ...making, sources: { ...sources, parts } }, draft, [...said, ...editNotes(ofVerdict)]);
  return made;
}

/** Refuses what would fail later, and takes the stage's earlier changes out of shared files. Gives the files that are in its way. */
async function prepare(workspace: OpenWorkspace, run: Task["run"], stage: Stage, model?: string): Promise<Files> {
  checkModel(servicesOf(run), workspace, stage, model);
  checkOutputs(workspace, stage);
  const [layout, job] = [await readLayout(workspace), await jobOf(workspace, run.id)];
  const { outputs } = stage.contract;
  const [refusal] = refusalsOf(
    rootOf(layout, job),
    outputs.map(({ path }) => exampleOf(path)),
  );
  if (refusal)
    throw new StepwellError("write_refused", `${refusal} Remove the link that leads there.`, { retryable: false });
  for (const { path, template } of outputs)
    if (template) await writeDocument(layout, stage, exampleOf(path), "A trial.");
  const { files, changed } = await findExisting(workspace, layout, job, stage);
  await restore(workspace, layout, job, stage, changed);
  return files;
}

function viewsOfLogs({ workspace, sources }: Making, existing: Files): Draft["views"] | Promise<Draft["views"]> {
  const logs = logsIn(sources.stage, existing);
  if (logs.length === 0) return {};
  return chore("logs", {}, async ({ run }) =>
    ownViewsOf(await jobOf(workspace, run.id), logs, (path) => existing[path], sources),
  );
}

function textsOf(workspace: OpenWorkspace, files: Files): Record<string, string> | Promise<Record<string, string>> {
  const isText = Object.values(files).every((content) => typeof content === "string");
  return isText ? (files as Record<string, string>) : chore("existing files", {}, () => textsToSend(workspace, files));
}

/** What the draft does to files that were there before it. */
async function changesOf(workspace: OpenWorkspace, draft: Draft): Promise<Pick<StageResult, "replaces" | "changes">> {
  const paths = Object.keys(draft.files);
  const replaces = Object.fromEntries(
    paths.flatMap((path) => {
      const old = lookUp(draft.existing, path);
      return old === undefined ? [] : [[path, old] as const];
    }),
  );
  const changes: StageResult["changes"] = {};
  for (const path of paths) {
    const old = ownValue(replaces, path);
    const isDocument =
      old !== undefined &&
      (typeof old !== "string" ? isPackedKind(path) : formatOf(path) === "html" && draft.documents[path]?.generated);
    const text = isDocument && (await chore("replaced file", { path }, () => textOfDocument(workspace, path, old)));
    if (draft.appends(path)) changes[path] = { kind: "append" };
    else if (old !== undefined) changes[path] = { kind: "rewrite", ...(text && { text }) };
  }
  return { ...(!isEmpty(replaces) && { replaces }), ...(!isEmpty(changes) && { changes }) };
}

async function outputRoot(workspace: Making["workspace"], runId: string): Promise<Guarded> {
  return rootOf(await readLayout({ dir: workspace.dir, trusted: false }), await jobOf(workspace, runId));
}

function refusalsOf(root: Guarded, paths: string[]): string[] {
  return paths.flatMap((path) => {
    const refusal = writeRefusal(root, path);
    return refusal ? `${path} ${refusal}.` : [];
  });
}

async function byScript(making: Making, draft: Draft, command: string | string[]): Promise<CheckResult[]> {
  await runScript(making, draft, command);
  await convertDraft(making, draft);
  insistWhole(draft, "Its command");
  const unjudged = { passed: null, note: "Not judged: a script stage calls no model." };
  return draft.stage.contract.checks.map(({ kind, name, condition }) => ({ kind, name, condition, ...unjudged }));
}

async function byModel(making: Making, draft: Draft, said: string[], existing: string[] = []): Promise<CheckResult[]> {
  const notes = [...existing, ...said, ...decisionNotes(await passCheckpoints(making, draft, said))];
  insistWhole(draft, await fillDraft(making, draft, notes));
  if (draft.stage.contract.checks.length === 0) return [];
  for (let round = 1; ; round++) {
    const checks = await within(`checks ${round}`, () => judge(making, draft));
    const failed = checks.filter(({ passed }) => passed === false);
    if (failed.length === 0 || round > MOST_REVISIONS) return checks;
    const before = draft.files;
    draft.forgetVerdict();
    const revising = [...notes, revisionNote(before, failed)];
    const model = await within(`revision ${round}`, () => fillDraft(making, draft, revising));
    draft.dropReplacedChoices(before);
    insistWhole(draft, model);
  }
}

/** Each is a call of its own and then a review, so that no model can pass one by. */
async function passCheckpoints(making: Making, draft: Draft, notes: string[]): Promise<Decided[]> {
  const { stage, parts } = making.sources;
  const { checkpoints, inputs } = stage.contract;
  const hasSkill = inputs.some((input) => input.kind === "file" && input.skill !== undefined);
  const tools = [...(hasSkill ? readers(making, draft) : []), ...namedTools(making, draft)];
  const decided: Decided[] = [];
  for (const checkpoint of checkpoints) {
    const { number, decides } = checkpoint;
    const known = making.past?.decided[number];
    if (known) {
      decided.push({ checkpoint, ...known });
      continue;
    }
    const prompt = [assemble(parts).prompt, ...notes, ...decisionNotes(decided), checkpointNote(checkpoint)].join(
      "\n\n",
    );
    const { output } = await within(`checkpoint ${number}`, () =>
      withToolsIfAble(
        {
          ...baseOf(making),
          prompt,
          tools,
          withoutTools: () => ({}),
          onResult: (call) => noteOpening(making, draft, call),
        },
        prompt,
      ),
    );
    const presented = String(output);
    const { answer } = await question(
      "checkpoint",
      String(number),
      { presented, decides },
      {
        kind: "ask",
        prompt: `${stage.name}, checkpoint ${number}: ${decides}`,
        input: presented,
        schema: SOME_TEXT,
      },
    );
    decided.push({ checkpoint, presented, decision: answer as string });
  }
  return decided;
}

function insistWhole(draft: Draft, maker: string): void {
  const lacking = draft.lackingNames();
  const { name, contractPath } = draft.stage;
  const { fatal } = draft.refusals();
  if (fatal.length > 0)
    throw new StepwellError(
      "missing_output",
      [`${name} is not done, and none of its files were saved.`, ...fatal].join("\n"),
    );
  if (lacking.length === 0) return;
  const message = `${name} is not done, and none of its files were saved. ${maker} did not give: ${lacking.join(", ")}. Run it again, or check the outputs in ${contractPath}.`;
  throw new StepwellError("missing_output", message);
}

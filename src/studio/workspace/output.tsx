/** A stage's output as it is on disk, and its editor. A save never replaces a file that the person has not seen. */
import { applyPatch, structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import type { Output } from "stepwell/client";
import { useAction, useLive } from "../data/live.js";
import { api, may } from "../data/session.js";
import { Diff } from "../ui/diff.js";
import { Download } from "../ui/download.js";
import { Editor } from "../ui/editor.js";
import { FileView } from "../ui/file.js";
import { useKeys } from "../ui/keys.js";
import { Form, toast } from "../ui/overlays.js";
import { Await, Button, Failure, Notice, Select } from "../ui/parts.js";
import { fileName } from "../ui/words.js";
import type { StageProps } from "./stage-props.js";

export interface OutputDraft {
  path: string;
  text: string;
  /** The text that the edit began from, and its hash. */
  base: string;
  hash: string;
}

interface Drafting {
  draft: OutputDraft | undefined;
  setDraft(draft: OutputDraft | undefined): void;
}

export function OutputView({ name, stage, draft, setDraft }: StageProps & Drafting) {
  const [wanted, choose] = useState("");
  const path = draft?.path ?? stage.outputs.find((one) => one === wanted) ?? stage.outputs[0] ?? "";
  const loaded = useLive(() => api.workspace(name).output(stage.name, path), [name, stage.name, path]);
  const { text, hash = "" } = loaded.data ?? {};
  const canEdit = may("admin") || (may("review") && stage.state === "review");
  const edit = canEdit && !draft && text !== undefined ? () => setDraft({ path, text, base: text, hash }) : undefined;
  useKeys({ e: edit });
  if (draft)
    return (
      <OutputEditor
        draft={draft}
        setDraft={setDraft}
        onDisk={loaded.data}
        save={() => api.workspace(name).save(stage.name, draft, draft.text)}
      />
    );
  return (
    <div>
      <div class="spread file-bar">
        {stage.outputs.length > 1 ? (
          <Select
            label="File"
            value={path}
            options={stage.outputs.map((one) => [one, fileName(one)])}
            onChange={choose}
          />
        ) : (
          <p class="eyebrow file">{fileName(path)}</p>
        )}
        <div class="row">
          <Download path={path} load={(format) => api.workspace(name).export({ format, stage: stage.name, path })} />
          {edit && (
            <Button icon="edit" shortcut="e" onClick={edit}>
              Edit
            </Button>
          )}
        </div>
      </div>
      <Await loaded={loaded} what="this file">
        {(output) => <FileView path={path} content={output.text ?? output.base64} />}
      </Await>
    </div>
  );
}

function OutputEditor({
  draft,
  setDraft,
  onDisk,
  save,
}: Drafting & { draft: OutputDraft; onDisk: Output | undefined; save(): Promise<unknown> }) {
  const action = useAction();
  const newer =
    onDisk?.text !== undefined && onDisk.hash !== draft.hash && !action.isBusy
      ? { base: onDisk.text, hash: onDisk.hash }
      : undefined;
  const isUntouched = draft.text === draft.base;
  const merged = useMemo(
    () => newer && applyPatch(newer.base, structuredPatch("", "", draft.base, draft.text, "", "", { context: 1 })),
    [newer?.hash, draft],
  );
  // With nothing typed, there is nothing to protect: the editor just follows the disk.
  const shown = newer && isUntouched ? { ...draft, ...newer, text: newer.base } : draft;
  const isContested = newer !== undefined && !isUntouched;
  const submit = async (): Promise<void> => {
    if (!isUntouched) await save().then(() => toast("Saved"));
    setDraft(undefined);
  };
  return (
    <Form onSubmit={() => isContested || action.run(submit)}>
      {isContested && (
        <>
          <Notice
            tone="warn"
            title="This file has changed since you began"
            actions={
              <>
                {merged && (
                  <Button look="primary" onClick={() => setDraft({ ...draft, ...newer, text: merged })}>
                    Combine both
                  </Button>
                )}
                <Button onClick={() => setDraft({ ...draft, ...newer })}>Keep only my text</Button>
              </>
            }
          >
            Your edit is kept, and is not saved yet. This is what changed in the file.
          </Notice>
          <Diff before={draft.base} after={newer.base} />
        </>
      )}
      <Editor
        label={fileName(draft.path)}
        path={draft.path}
        text={shown.text}
        onChange={(text) => setDraft({ ...shown, text })}
      />
      {!isContested && <Failure error={action.error} />}
      <div class="row">
        <Button look="primary" disabled={action.isBusy || isContested}>
          Save
        </Button>
        <Button onClick={() => setDraft(undefined)}>Discard my edit</Button>
      </div>
    </Form>
  );
}

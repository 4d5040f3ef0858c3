/** What a stage is to work from: pasting or uploading it, and taking it away. */
import { useState } from "preact/hooks";
import type { Material, MaterialItem } from "stepwell/client";
import { useDraft } from "../data/cell.js";
import { useAction, useLive } from "../data/live.js";
import { api, may } from "../data/session.js";
import { Labelling } from "../form/controls.js";
import { inputWords } from "../inbox/kinds.js";
import { Confirm, Form } from "../ui/overlays.js";
import { Button, Failure, Select } from "../ui/parts.js";
import { base64Of, Upload } from "../ui/upload.js";
import type { StageProps } from "./stage-props.js";

const PLAIN_TEXT = /\.(txt|md|[ct]sv|log|json|xml|html?|srt|vtt)$/i;

const ENCODINGS: [name: string, words: string][] = [
  ["", "Unicode (UTF-8)"],
  ["windows-1252", "Western European (Windows-1252)"],
  ["windows-1250", "Central European (Windows-1250)"],
  ["windows-1251", "Cyrillic (Windows-1251)"],
  ["windows-1253", "Greek (Windows-1253)"],
  ["windows-1254", "Turkish (Windows-1254)"],
  ["windows-1255", "Hebrew (Windows-1255)"],
  ["windows-1256", "Arabic (Windows-1256)"],
  ["windows-1257", "Baltic (Windows-1257)"],
  ["windows-1258", "Vietnamese (Windows-1258)"],
  ["windows-874", "Thai (Windows-874)"],
  ["shift_jis", "Japanese (Shift-JIS)"],
  ["gb18030", "Simplified Chinese (GB18030)"],
  ["big5", "Traditional Chinese (Big5)"],
  ["euc-kr", "Korean (EUC-KR)"],
];

interface MaterialProps {
  draftName: string;
  isNeeded: boolean;
  verb: string;
  /** The files that the stage lacks, where it lacks several. Pasted text stands for the first. */
  needs?: string[] | undefined;
  send(material: Material | undefined): Promise<unknown>;
}

export function MaterialForm({ draftName, isNeeded, verb, needs = [], send }: MaterialProps) {
  const [text = "", setText] = useDraft<string>(draftName);
  const [files, setFiles] = useState<[name: string, base64: string][]>([]);
  const [encoding, setEncoding] = useState("");
  const action = useAction();
  const hasText = files.some(([name]) => PLAIN_TEXT.test(name));
  const [need] = needs;
  const hint =
    need && `It needs ${needs.map(inputWords).join(" and ")}, and asks for each. Text here is ${inputWords(need)}.`;
  const isEmpty = !text.trim() && files.length === 0;
  const without = (name: string) => (all: typeof files) => all.filter(([other]) => other !== name);
  const add = async (file: File): Promise<void> => {
    const data = await base64Of(file);
    setFiles((all) => [...without(file.name)(all), [file.name, data]]);
  };
  const submit = async (): Promise<void> => {
    if (isEmpty && isNeeded) throw new Error("Paste some text or upload a file first.");
    const material = {
      text: text.trim() ? text : undefined,
      files: Object.fromEntries(files),
      encoding: (hasText && encoding) || undefined,
      for: files.length === 0 ? need : undefined,
    };
    await send(isEmpty ? undefined : material);
    setText(undefined);
    setFiles([]);
  };
  return (
    <Form onSubmit={() => action.run(submit)}>
      <Labelling label="What should it work from?" hint={hint} isOptional={!isNeeded}>
        {(wiring) => (
          <textarea
            {...wiring}
            placeholder="Type or paste a topic, notes or a draft."
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        )}
      </Labelling>
      <div class="row">
        {files.map(([name]) => (
          <span key={name} class="chip">
            {name}
            <Button look="quiet" icon="cross" label={`Remove ${name}`} onClick={() => setFiles(without(name))} />
          </span>
        ))}
        {hasText && (
          <Select label="Encoding of the text files" value={encoding} options={ENCODINGS} onChange={setEncoding} />
        )}
      </div>
      <Failure error={action.error} />
      <div class="row">
        <Button look="primary" icon="play" disabled={action.isBusy}>
          {verb}
        </Button>
        <Upload isMany take={add}>
          Upload files
        </Upload>
      </div>
    </Form>
  );
}

/** What the stage has been given, and the working files in the workspace's folders. Nothing where there is none. */
export function MaterialList({ name, stage }: StageProps) {
  const workspace = api.workspace(name);
  const all = useLive(() => workspace.material(), [name]).data ?? [];
  const items = all.filter((item) => (item.stage ?? stage.name) === stage.name);
  const [chosen, setChosen] = useState<MaterialItem | undefined>(undefined);
  if (items.length === 0) return null;
  return (
    <section class="field" aria-label="Material of this job">
      <p class="small muted">This job already has:</p>
      <div class="row">
        {items.map((item) => (
          <span key={JSON.stringify(item)} class="chip">
            {itemWords(item)}
            {may("review") && (
              <Button look="quiet" icon="cross" label={`Remove ${itemWords(item)}`} onClick={() => setChosen(item)} />
            )}
          </span>
        ))}
      </div>
      {items.some(({ source }) => source === "folder") && (
        <p class="small muted">Files in the workspace are read together with anything that you give here.</p>
      )}
      {chosen && (
        <Confirm
          title={`Remove ${itemWords(chosen)}?`}
          verb="Remove"
          work={() => workspace.removeMaterial(chosen.name, chosen)}
          onClose={() => setChosen(undefined)}
        >
          <p>
            {chosen.source === "folder" ? "The file moves to .stepwell/removed/." : "It stays in the job's history."} A
            stage that has read it becomes stale.
          </p>
        </Confirm>
      )}
    </section>
  );
}

function itemWords({ name, source, for: need }: MaterialItem): string {
  if (source === "folder") return `${name} (in the workspace)`;
  const what = name === "input" || name === need ? "Pasted text" : name;
  return need === undefined || inputWords(need) === what ? what : `${what} for ${inputWords(need)}`;
}

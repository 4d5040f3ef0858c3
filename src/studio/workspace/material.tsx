/** Pasting or uploading what a stage is to work from. */
import { useState } from "preact/hooks";
import type { Material } from "stepwell/client";
import { useDraft } from "../data/cell.js";
import { useAction } from "../data/live.js";
import { Labelling } from "../form/controls.js";
import { Form } from "../ui/overlays.js";
import { Button, Failure } from "../ui/parts.js";
import { Upload } from "../ui/upload.js";

interface MaterialProps {
  draftName: string;
  isNeeded: boolean;
  verb: string;
  send(material: Material | undefined): Promise<unknown>;
}

export function MaterialForm({ draftName, isNeeded, verb, send }: MaterialProps) {
  const [text = "", setText] = useDraft<string>(draftName);
  const [files, setFiles] = useState<[name: string, base64: string][]>([]);
  const action = useAction();
  const isEmpty = !text.trim() && files.length === 0;
  const without = (name: string) => (all: typeof files) => all.filter(([other]) => other !== name);
  const add = async (file: File): Promise<void> => {
    const data = await base64Of(file);
    setFiles((all) => [...without(file.name)(all), [file.name, data]]);
  };
  const submit = async (): Promise<void> => {
    if (isEmpty && isNeeded) throw new Error("Paste some text or upload a file first.");
    await send(isEmpty ? undefined : { text: text.trim() ? text : undefined, files: Object.fromEntries(files) });
    setText(undefined);
    setFiles([]);
  };
  return (
    <Form onSubmit={() => action.run(submit)}>
      <Labelling label="What should it work from?" isOptional={!isNeeded}>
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

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

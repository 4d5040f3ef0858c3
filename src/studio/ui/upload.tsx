/** Reads files from the person's own computer. */
import { useRef } from "preact/hooks";
import { useAction } from "../data/live.js";
import { Button, Failure, type Parent } from "./parts.js";

const MOST_MEGABYTES = 5;

export function Upload({ isMany, take, children }: Parent & { isMany?: boolean; take(file: File): Promise<void> }) {
  const input = useRef<HTMLInputElement>(null);
  const action = useAction();
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = Array.from(currentTarget.files ?? []);
    currentTarget.value = "";
    action.run(async () => {
      for (const file of files) {
        if (file.size > MOST_MEGABYTES * 1e6)
          throw new Error(`${file.name} is over ${MOST_MEGABYTES} MB. Put it in the workspace's folder instead.`);
        await take(file);
      }
    });
  };
  return (
    <>
      <input ref={input} type="file" hidden multiple={isMany} onChange={onChange} />
      <Button icon="upload" onClick={() => input.current?.click()}>
        {children}
      </Button>
      <Failure error={action.error} />
    </>
  );
}

/** UTF-8, UTF-16 with its mark, or else Windows-1252. */
export async function textOf(file: File): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  let text: string;
  try {
    text = new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder("windows-1252").decode(bytes);
  }
  if (text.includes("\0") || text.startsWith("%PDF-"))
    throw new Error(`${file.name} is not plain text. Save it as .txt or .md, or paste its text.`);
  return text;
}

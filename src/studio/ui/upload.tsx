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

/** The server decodes and converts it. */
export function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** Editing the work that a review shows, before approving it. */
import type { Review } from "stepwell/client";
import { Field } from "../form/field.js";
import type { Problems, Schema } from "../form/schema.js";
import { Editor } from "../ui/editor.js";
import { isBinary, Named } from "../ui/file.js";
import { fileName, isRecord } from "../ui/words.js";
import { buttonsOf, stageWorkOf } from "./kinds.js";

/** The value that an approval may replace. Of a stage, it is the files that are text. */
export function editableOf(review: Review): unknown {
  if (review.kind === "once" || !buttonsOf(review) || !(review.schema as Schema).properties?.value) return undefined;
  if (review.editable === false) return undefined;
  const files = stageWorkOf(review)?.files;
  if (!files) return review.input;
  const texts = Object.entries(files).filter(([path, content]) => !isBinary(path, content));
  return texts.length > 0 ? Object.fromEntries(texts) : undefined;
}

export function WorkEditor({
  review,
  value,
  problems,
  onChange,
}: {
  review: Review;
  value: unknown;
  problems: Problems;
  onChange(value: unknown): void;
}) {
  if (stageWorkOf(review) && isRecord(value))
    return (
      <>
        {Object.entries(value).map(([path, text]) => (
          <Named key={path} path={path}>
            <Editor
              label={fileName(path)}
              path={path}
              text={String(text)}
              onChange={(next) => onChange({ ...value, [path]: next })}
            />
          </Named>
        ))}
      </>
    );
  if (typeof value === "string") return <Editor label="Your edit" text={value} onChange={onChange} />;
  const schema = (review.schema as Schema).properties?.value ?? {};
  return <Field isBare schema={schema} label="Your edit" path="value" {...{ value, problems, onChange }} />;
}

/** Answering a review: the work with its editor, the form that its schema asks for, and the buttons. */

import { useRef } from "preact/hooks";
import type { Review } from "stepwell/client";
import { useAction } from "../data/live.js";
import { api, may, mayAnswer, statusOf } from "../data/session.js";
import { Labelling } from "../form/controls.js";
import { Field } from "../form/field.js";
import { blankOf, type Schema } from "../form/schema.js";
import { useChecked } from "../form/submit.js";
import { checksTab } from "../ui/checks.js";
import { useKeys } from "../ui/keys.js";
import { Form, isSubmitKey, toast } from "../ui/overlays.js";
import { Button, Failure } from "../ui/parts.js";
import { Tabs } from "../ui/tabs.js";
import { base64Of, Upload } from "../ui/upload.js";
import { isNothing, labelOf } from "../ui/value.js";
import { isRecord, isSame, own } from "../ui/words.js";
import { editableOf, WorkEditor } from "./edit.js";
import { buttonsOf, type Draft, FORMS, neededBy, stageWorkOf, verbOf } from "./kinds.js";
import { EarlierCorrection, SinceLastRound, Work } from "./work.js";

interface AnswerProps {
  review: Review;
  earlier: Review[];
  draft: Draft | undefined;
  setDraft(draft: Draft | undefined): void;
  onAnswered(): void;
}

/** A decision's other fields: what to call each, and the one action that it goes with. */
const EXTRAS: Record<string, { label: string; hint: string; with?: string }> = {
  to: { label: "Send back to", hint: "This stage, unless you choose an earlier one.", with: "reject" },
  verdict: { label: "Change the verdict to", hint: "It decides which stages run next.", with: "approve" },
  remember: { label: "Always allow this exact command", hint: "", with: "approve" },
  tokens: {
    label: "New limit of tokens",
    hint: "In all. Leave it blank to allow the first budget once more.",
    with: "approve",
  },
  cost: {
    label: "New limit of cost",
    hint: "In all. Leave it blank to allow the first budget once more.",
    with: "approve",
  },
  only: { label: "Decide only for these steps", hint: "You will be asked about the others again." },
  value: { label: "Result to record if you skip it", hint: "", with: "skip" },
};

export function AnswerForm({ review, earlier, draft, setDraft, onAnswered }: AnswerProps) {
  const schema = review.schema as Schema;
  const { correction } = review;
  const actions = buttonsOf(review)?.filter((one) => one !== "skip" || review.approvals === undefined);
  const [main = "", ...others] = actions ?? [];
  const { problems, send, show } = useChecked();
  const action = useAction();
  const feedbackBox = useRef<HTMLTextAreaElement>(null);
  const canAnswer = review.status === "open" && mayAnswer(review);
  const original = editableOf(review);
  const answer = draft?.answer ?? (actions ? {} : blankOf(schema, schema));
  const fields = isRecord(answer) ? answer : {};
  const isEdited = draft?.edit !== undefined && !isSame(draft.edit.value, original);
  const setAnswer = (next: unknown): void => setDraft({ ...draft, answer: next });
  const setEdit = (edit: Draft["edit"]): void => setDraft({ ...draft, edit });

  const supply = async (file: File): Promise<void> => {
    const input = { files: { [file.name]: await base64Of(file) }, for: neededBy(review) };
    const workspace = api.workspace(review.workflow);
    const job = (await workspace.jobs()).find(({ run_id }) => run_id === review.run_id)?.name;
    await workspace.supply(String(own(review.input, "stage")), input, { job });
    toast("File sent");
    onAnswered();
  };

  const submit = (chosen: string): void => {
    if (!canAnswer) return;
    if (chosen === "reject" && stageWorkOf(review) && !String(fields.feedback ?? "").trim()) {
      show({ feedback: "Say what should change, so that the next version can be better." });
      return;
    }
    const fitting = Object.entries(fields).filter(([name]) => (EXTRAS[name]?.with ?? chosen) === chosen);
    const edit = chosen === "approve" && isEdited ? { value: draft.edit?.value } : {};
    const whole = actions ? { ...Object.fromEntries(fitting), ...edit, action: chosen } : answer;
    action.run(async () => {
      let after = review;
      const post = async (value: unknown): Promise<void> => {
        after = await api.answer(review.review_id, value, { channel: "studio" });
      };
      if (!(await send(schema, whole, post))) return;
      const isShort = chosen === "approve" && (after.status === "open" || (isEdited && review.approvals !== undefined));
      toast(isShort ? "Your approval is counted. It needs more." : actions ? verbOf(review, chosen)[1] : "Answer sent");
      onAnswered();
    });
  };
  const edit = canAnswer && original !== undefined && !draft?.edit ? () => setEdit({ value: original }) : undefined;
  const hasFeedback = Boolean(actions && schema.properties?.feedback);
  useKeys({
    a: main === "approve" ? () => submit(main) : undefined,
    e: edit,
    s: hasFeedback ? () => feedbackBox.current?.focus() : undefined,
  });

  const last = earlier.findLast((round) => !isSame(round.input, review.input));
  const work = () =>
    draft?.edit ? (
      <WorkEditor
        review={review}
        value={draft.edit.value}
        problems={problems}
        onChange={(value) => setEdit({ value })}
      />
    ) : (
      <Work review={review} />
    );
  const extras = Object.entries(schema.properties ?? {}).filter(
    ([name, part]) =>
      !["action", "feedback"].includes(name) &&
      (name !== "value" || review.kind === "once") &&
      (part.enum ?? part.items?.enum)?.length !== 1,
  );
  return (
    <Form onSubmit={() => submit(main)}>
      {!isNothing(review.input) && !neededBy(review) && (
        <section class="card" aria-label="The work">
          <Tabs
            key={Boolean(draft?.edit)}
            label="Views of the work"
            tabs={[
              [draft?.edit ? "Your edit" : FORMS[review.form].work, work],
              last !== undefined && ["What changed", () => <SinceLastRound review={review} last={last} />],
              correction !== undefined && [
                "Earlier correction",
                () => <EarlierCorrection review={review} {...correction} />,
              ],
              checksTab(stageWorkOf(review)?.checks ?? []),
            ]}
            tools={
              edit ? (
                <Button look="quiet" icon="edit" shortcut="e" onClick={edit}>
                  Edit
                </Button>
              ) : (
                draft?.edit && (
                  <Button look="quiet" onClick={() => setEdit(undefined)}>
                    Discard my edit
                  </Button>
                )
              )
            }
          />
        </section>
      )}
      {(canAnswer || draft?.answer !== undefined) && (
        <div class="stack answer">
          {!actions && (
            <Field
              isBare
              schema={schema}
              label={review.kind === "manual" ? "The model's reply" : "Your answer"}
              value={answer}
              problems={problems}
              onChange={setAnswer}
            />
          )}
          {neededBy(review) && may("review") && <Upload take={supply}>Answer with a file</Upload>}
          {hasFeedback && (
            <Labelling label="Feedback" problem={problems.feedback}>
              {(wiring) => (
                <textarea
                  {...wiring}
                  ref={feedbackBox}
                  placeholder={`If you choose “${verbOf(review, "reject")[0]}”, say why.`}
                  value={String(fields.feedback ?? "")}
                  onInput={(event) => setAnswer({ ...fields, feedback: event.currentTarget.value || undefined })}
                  onKeyDown={(event) => {
                    if (!isSubmitKey(event)) return;
                    event.preventDefault();
                    submit("reject");
                  }}
                />
              )}
            </Labelling>
          )}
          {actions &&
            extras
              .filter(([name]) => name !== "to" || fields.feedback)
              .map(([name, part]) => (
                <Field
                  key={name}
                  isOptional={name !== "value" || !("else" in schema)}
                  schema={part}
                  label={EXTRAS[name]?.label ?? labelOf(name)}
                  hint={EXTRAS[name]?.hint}
                  path={name}
                  value={own(fields, name)}
                  problems={problems}
                  onChange={(value) => setAnswer({ ...fields, [name]: value })}
                />
              ))}
        </div>
      )}
      {(review.status === "open" || statusOf(action.error) !== 409) && <Failure error={action.error} />}
      {canAnswer && (
        <div class="row actions">
          {actions ? (
            <Button
              look="primary"
              icon={verbOf(review, main)[2]}
              shortcut={main === "approve" ? "a" : undefined}
              disabled={action.isBusy}
              onClick={() => submit(main)}
            >
              {verbOf(review, main)[0]}
              {isEdited && " with edits"}
            </Button>
          ) : (
            <Button look="primary" disabled={action.isBusy}>
              Send answer
            </Button>
          )}
          {others.map((other, index) => (
            <Button
              key={other}
              look={index > 0 ? "quiet" : undefined}
              icon={verbOf(review, other)[2]}
              disabled={action.isBusy}
              onClick={() => submit(other)}
            >
              {verbOf(review, other)[0]}
            </Button>
          ))}
          {/* Enter in a one-line field presses a form's first submit button. It must not choose a decision. */}
          {actions && <button type="submit" disabled hidden />}
        </div>
      )}
    </Form>
  );
}

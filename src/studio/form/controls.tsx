/** The fields that hold one thing: text, a number, a choice, or raw JSON. */
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import type { Parent } from "../ui/parts.js";
import { labelOf } from "../ui/value.js";
import { isSame, outline, titled } from "../ui/words.js";
import { isUnparsed, type Shape } from "./schema.js";

interface Labelled {
  label: string;
  hint?: string | undefined;
  problem?: string | undefined;
  isOptional?: boolean | undefined;
}

export interface ControlProps extends Labelled {
  shape: Shape;
  value: unknown;
  onChange(value: unknown): void;
}

interface Wiring {
  id: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

const MOST_BUTTONS = 8;
const INPUT_TYPES: Record<string, "date" | "email" | "url"> = { date: "date", email: "email", uri: "url" };
const WORDY = /text|body|note|feedback|comment|message|descri|summary|content|reason|answer|reply|prompt|draft/i;

export function Labelling(props: Labelled & { children: (wiring: Wiring) => ComponentChildren }) {
  const { label, hint, problem, isOptional, children } = props;
  const id = useId();
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label>
        {isOptional && <span class="optional">Optional</span>}
      </div>
      {children({ id, "aria-invalid": Boolean(problem), "aria-describedby": `${id}-about` })}
      <About id={`${id}-about`} hint={hint} problem={problem} />
    </div>
  );
}

export function Group({ label, hint, problem, isOptional, children }: Labelled & Parent) {
  const id = useId();
  return (
    <fieldset class="field" aria-describedby={id}>
      <legend>
        {label}
        {isOptional && <span class="optional">Optional</span>}
      </legend>
      {children}
      <About id={id} hint={hint} problem={problem} />
    </fieldset>
  );
}

function About({ id, hint, problem }: Omit<Labelled, "label"> & { id: string }) {
  return (
    <div id={id} class="about">
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      {hint && <p>{hint}</p>}
    </div>
  );
}

export function TextControl({ shape, value, onChange, ...labelled }: ControlProps) {
  const text = typeof value === "string" ? value : "";
  // Text that came with the value may be emptied, and is then still there.
  const [hadText] = useState(typeof value === "string" && !labelled.isOptional && !shape.isNullable);
  const onInput = ({ currentTarget: { value: typed } }: { currentTarget: { value: string } }): void =>
    onChange(typed === "" && !hadText ? undefined : typed);
  const type = INPUT_TYPES[shape.format ?? ""];
  return (
    <Labelling {...labelled}>
      {(wiring) =>
        type ? (
          <input {...wiring} type={type as "text"} value={text} onInput={onInput} />
        ) : (
          <textarea
            {...wiring}
            rows={1}
            class={WORDY.test(labelled.label) ? "" : "short"}
            value={text}
            onInput={onInput}
          />
        )
      }
    </Labelling>
  );
}

/** Shows what was typed for as long as that still stands for the value, so that "1." can become "1.5". */
function useTyped(value: unknown, print: (value: unknown) => string, parse: (text: string) => unknown) {
  const [typed, setTyped] = useState<string | undefined>(undefined);
  if (isUnparsed(value)) return [value.$unparsed, setTyped] as const;
  const stands = typed !== undefined && isSame(parse(typed) ?? null, value ?? null);
  return [stands ? typed : value === undefined ? "" : print(value), setTyped] as const;
}

function parseNumber(text: string): unknown {
  if (text.trim() === "") return undefined;
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text.trim()) && Number.isFinite(Number(text));
  return isNumber ? Number(text) : { $unparsed: text, problem: "Enter a number, such as 1200 or 2.5." };
}

export function NumberControl({ shape, value, onChange, hint, ...labelled }: ControlProps) {
  const [text, setTyped] = useTyped(value, outline, parseNumber);
  const { minimum, maximum } = shape;
  const isBounded = minimum !== undefined && maximum !== undefined && maximum - minimum < 1e9;
  return (
    <Labelling {...labelled} hint={hint ?? (isBounded ? `From ${minimum} to ${maximum}.` : undefined)}>
      {(wiring) => (
        <input
          {...wiring}
          type="text"
          class="number"
          inputMode={minimum !== undefined && minimum >= 0 ? "decimal" : "text"}
          value={text}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            onChange(parseNumber(currentTarget.value));
          }}
        />
      )}
    </Labelling>
  );
}

function parseJson(text: string): unknown {
  try {
    return text.trim() === "" ? undefined : JSON.parse(text);
  } catch {
    return { $unparsed: text, problem: "This is not valid JSON. Check its quotes, commas and brackets." };
  }
}

export function JsonControl({ shape: _, value, onChange, ...labelled }: ControlProps) {
  const [text, setTyped] = useTyped(value, (one) => JSON.stringify(one, null, 2), parseJson);
  return (
    <Labelling {...labelled}>
      {(wiring) => (
        <textarea
          {...wiring}
          class="code"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            onChange(parseJson(currentTarget.value));
          }}
        />
      )}
    </Labelling>
  );
}

export function choiceWords(choice: unknown): string {
  if (typeof choice !== "string") return outline(choice) || "None";
  return /^\d\d[_-]\p{L}/u.test(choice) ? titled(choice) : labelOf(choice) || "Empty";
}

export function ChoiceControl({ shape, value, onChange, ...labelled }: ControlProps) {
  const choices = shape.enum ?? [];
  const at = choices.findIndex((choice) => isSame(choice, value));
  if (choices.length > MOST_BUTTONS)
    return (
      <Labelling {...labelled}>
        {(wiring) => (
          <select {...wiring} value={at} onChange={(event) => onChange(choices[Number(event.currentTarget.value)])}>
            <option value={-1}>Choose…</option>
            {choices.map((choice, index) => (
              <option key={index} value={index}>
                {choiceWords(choice)}
              </option>
            ))}
          </select>
        )}
      </Labelling>
    );
  return (
    <Group {...labelled}>
      <Choices words={choices.map(choiceWords)} chosen={[at]} onPick={(index) => onChange(choices[index])}>
        {labelled.isOptional && at >= 0 && (
          <button type="button" class="link" onClick={() => onChange(undefined)}>
            Clear
          </button>
        )}
      </Choices>
    </Group>
  );
}

interface ChoicesProps extends Parent {
  words: string[];
  chosen: number[];
  isMany?: boolean;
  onPick(index: number): void;
}

/** Buttons to the eye, and radio buttons or check boxes to the keyboard and the screen reader. */
export function Choices({ words, chosen, isMany, onPick, children }: ChoicesProps) {
  const name = useId();
  return (
    <div class="choices">
      {words.map((word, index) => (
        <label key={index}>
          <input
            type={(isMany ? "checkbox" : "radio") as "radio"}
            name={name}
            checked={chosen.includes(index)}
            onChange={() => onPick(index)}
          />
          <span>{word}</span>
        </label>
      ))}
      {children}
    </div>
  );
}

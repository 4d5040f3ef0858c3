/** A form made from a JSON Schema, with records and lists to any depth. */
import { useState } from "preact/hooks";
import { Button } from "../ui/parts.js";
import { labelOf, Some } from "../ui/value.js";
import { isRecord, isSame, own } from "../ui/words.js";
import {
  ChoiceControl,
  Choices,
  type ControlProps,
  choiceWords,
  Group,
  JsonControl,
  NumberControl,
  TextControl,
} from "./controls.js";
import {
  blankOf,
  isUnparsed,
  itemOf,
  type Problems,
  partOf,
  pathOf,
  type Schema,
  shapeOf,
  sortOf,
  variantOf,
} from "./schema.js";

interface FieldProps {
  schema: Schema;
  root?: Schema;
  label: string;
  hint?: string | undefined;
  path?: string;
  value: unknown;
  problems: Problems;
  isOptional?: boolean | undefined;
  /** A record's fields then stand alone, with no frame around them. */
  isBare?: boolean;
  onChange(value: unknown): void;
}

type NestedProps = ControlProps & { path: string; problems: Problems; isBare: boolean | undefined };

const CONTROLS = {
  text: TextControl,
  number: NumberControl,
  choice: ChoiceControl,
  record: RecordControl,
  list: ListControl,
  variants: VariantsControl,
  free: FreeControl,
};

export function Field({
  schema,
  root = schema,
  label,
  hint,
  path = "",
  problems,
  isOptional,
  isBare,
  ...held
}: FieldProps) {
  // A field keeps the control that it began with, whatever is then typed into it.
  const [first] = useState(held.value);
  const shape = shapeOf(schema, root, first);
  const Control = CONTROLS[shape.control];
  return (
    <Control
      {...held}
      {...{ shape, path, problems, isBare }}
      label={shape.title ?? label}
      hint={hint ?? shape.description}
      problem={own(problems, path) as string | undefined}
      isOptional={isOptional || shape.isNullable}
    />
  );
}

function RecordControl({ shape, value, onChange, path, problems, isBare, ...labelled }: NestedProps) {
  const record = isRecord(value) ? value : {};
  const declared = Object.keys(shape.properties ?? {});
  const names = [...new Set([...declared, ...Object.keys(record)])];
  const put = (name: string, part: unknown): void => onChange({ ...record, [name]: part });
  if (labelled.isOptional && !isRecord(value) && !isBare)
    return (
      <Group {...labelled}>
        <Button icon="plus" onClick={() => onChange(blankOf(shape, shape.root) ?? {})}>
          Add {labelled.label.toLowerCase()}
        </Button>
      </Group>
    );
  const fields = names.map((name) => {
    const isDeclared = declared.includes(name);
    const field = (
      <Field
        key={name}
        schema={partOf(shape, name)}
        root={shape.root}
        label={labelOf(name)}
        path={pathOf(path, name)}
        value={own(record, name)}
        problems={problems}
        isOptional={isDeclared && !shape.required?.includes(name)}
        onChange={(part) => put(name, part)}
      />
    );
    if (isDeclared) return own(shape.properties?.[name], "const") !== undefined && name in record ? null : field;
    const remove = (): void => onChange(Object.fromEntries(Object.entries(record).filter(([other]) => other !== name)));
    return (
      <div key={name} class="removable">
        {field}
        <Button look="quiet" icon="cross" label={`Remove ${labelOf(name)}`} onClick={remove} />
      </div>
    );
  });
  const content = (
    <div class={isBare ? "stack" : "stack nested"}>
      {fields}
      {declared.length === 0 && shape.additionalProperties !== false && (
        <NewName onAdd={(name) => names.includes(name) || put(name, blankOf(partOf(shape, name), shape.root))} />
      )}
      {labelled.isOptional && !isBare && (
        <Button look="quiet" icon="cross" onClick={() => onChange(undefined)}>
          Remove {labelled.label.toLowerCase()}
        </Button>
      )}
      {isBare && labelled.problem && (
        <p class="problem" role="alert">
          {labelled.problem}
        </p>
      )}
    </div>
  );
  return isBare ? content : <Group {...labelled}>{content}</Group>;
}

function NewName({ onAdd }: { onAdd(name: string): void }) {
  const [name, setName] = useState<string | undefined>(undefined);
  const add = (): void => {
    if (name?.trim()) onAdd(name.trim());
    setName(name === undefined ? "" : undefined);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  return (
    <div class="row">
      {name !== undefined && (
        <input
          ref={(input) => void (name === "" && input?.focus())}
          type="text"
          class="number"
          aria-label="Name of the new field"
          placeholder="Name"
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      )}
      <Button look="quiet" icon="plus" onClick={add}>
        Add a field
      </Button>
    </div>
  );
}

function ListControl({ shape, value, onChange, path, problems, isBare: _, ...labelled }: NestedProps) {
  const items: unknown[] = Array.isArray(value) ? value : [];
  // Rows have no identity of their own, so all are made anew when one goes.
  const [removals, setRemovals] = useState(0);
  const set = (next: unknown[]): void => onChange(next.length === 0 && labelled.isOptional ? undefined : next);
  const choices = shape.items && shapeOf(shape.items, shape.root).enum;
  if (choices && typeof choices[0] !== "boolean") {
    const has = (choice: unknown): boolean => items.some((item) => isSame(item, choice));
    return (
      <Group {...labelled}>
        <Choices
          isMany
          words={choices.map(choiceWords)}
          chosen={choices.flatMap((choice, at) => (has(choice) ? [at] : []))}
          onPick={(index) => set(choices.filter((choice, at) => has(choice) !== (at === index)))}
        />
      </Group>
    );
  }
  const fixed = shape.prefixItems?.length ?? 0;
  const add = (): void => set([...items, blankOf(itemOf(shape, items.length), shape.root) ?? emptied(items.at(-1))]);
  const remove = (at: number): void => {
    setRemovals(removals + 1);
    set(items.toSpliced(at, 1));
  };
  return (
    <Group {...labelled}>
      <div class="stack nested">
        <Some items={items}>
          {(shown) =>
            shown.map((item, at) => (
              <div key={`${removals} ${at}`} class="removable">
                <Field
                  schema={itemOf(shape, at)}
                  root={shape.root}
                  label={`${labelled.label} ${at + 1}`}
                  path={pathOf(path, at)}
                  value={item}
                  problems={problems}
                  onChange={(next) => set(items.with(at, next))}
                />
                {at >= fixed && (
                  <Button
                    look="quiet"
                    icon="cross"
                    label={`Remove ${labelled.label} ${at + 1}`}
                    onClick={() => remove(at)}
                  />
                )}
              </div>
            ))
          }
        </Some>
        {items.length < (shape.maxItems ?? (fixed > 0 && !shape.items ? fixed : Number.POSITIVE_INFINITY)) && (
          <Button icon="plus" onClick={add}>
            Add to {labelled.label.toLowerCase()}
          </Button>
        )}
      </div>
    </Group>
  );
}

/** A new item for a list with no schema is like the one before it. */
function emptied(value: unknown): unknown {
  if (isRecord(value) && !isUnparsed(value))
    return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, emptied(part)]));
  return { string: "", number: 0, boolean: false, array: [] }[sortOf(value)];
}

const SORTS: Record<string, string> = { text: "Text", number: "A number", list: "A list", choice: "A choice" };

function VariantsControl({
  shape,
  value,
  onChange,
  path,
  problems,
  isBare: _,
  problem: _own,
  ...labelled
}: NestedProps) {
  const options = shape.anyOf ?? [];
  const [at, setAt] = useState(variantOf(shape, value));
  const words = options.map((option) => {
    const { title, control, properties = {} } = shapeOf(option, shape.root);
    const tag = Object.values(properties).find((part) => part.const !== undefined)?.const;
    if (tag !== undefined) return title ?? choiceWords(tag);
    return title ?? SORTS[control] ?? (Object.keys(properties).slice(0, 3).map(labelOf).join(", ") || "Named fields");
  });
  const pick = (index: number): void => {
    setAt(index);
    onChange(blankOf(options[index] ?? {}, shape.root));
  };
  return (
    <Group {...labelled}>
      <Choices words={words} chosen={[at]} onPick={pick} />
      <div class="nested">
        <Field
          key={at}
          isBare
          schema={options[at] ?? {}}
          root={shape.root}
          label={words[at] ?? ""}
          {...{ path, value, problems, onChange }}
        />
      </div>
    </Group>
  );
}

/** For a value of any sort: text, unless the person asks for JSON. */
function FreeControl({ path: _path, problems: _problems, isBare: _isBare, ...control }: NestedProps) {
  const { value, onChange } = control;
  const [isJson, setJson] = useState(isUnparsed(value));
  const Control = isJson ? JsonControl : TextControl;
  const flip = (): void => {
    if (isJson && value !== undefined && typeof value !== "string")
      onChange(isUnparsed(value) ? value.$unparsed : JSON.stringify(value));
    setJson(!isJson);
  };
  return (
    <div>
      <Control {...control} />
      <button type="button" class="link" onClick={flip}>
        {isJson ? "Enter plain text instead" : "Enter JSON instead"}
      </button>
    </div>
  );
}

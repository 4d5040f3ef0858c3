/** What lies over a page: dialogs, and short messages. */
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Cell, useCell } from "../data/cell.js";
import { useAction } from "../data/live.js";
import { Button, Failure, type Parent } from "./parts.js";

interface DialogProps extends Parent {
  title: string;
  isWide?: boolean;
  onClose(): void;
}

export function Dialog({ title, isWide, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>("textarea, input[type=text]")?.focus();
    return () => void setTimeout(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} class={isWide ? "wide" : ""} aria-labelledby={id} onClose={onClose}>
      <header class="spread">
        <h2 id={id}>{title}</h2>
        <Button look="quiet" icon="cross" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  isDanger?: boolean;
  /** Gives false to stay open. */
  work(): Promise<unknown>;
}

/** A dialog that does one thing, and stays open with the reason if that fails. */
export function Confirm({ verb, isDanger, work, children, ...dialog }: ConfirmProps) {
  const action = useAction();
  return (
    <Dialog {...dialog}>
      <Form onSubmit={() => action.run(async () => (await work()) === false || dialog.onClose())}>
        {children}
        <Failure error={action.error} />
        <div class="row end">
          <Button onClick={dialog.onClose}>Not now</Button>
          <Button look={isDanger ? "danger" : "primary"} disabled={action.isBusy}>
            {verb}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

/** Ctrl+Enter or ⌘+Enter submits it from any field. */
export function Form({ onSubmit, children }: Parent & { onSubmit(): void }) {
  const submit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class="stack" noValidate onSubmit={submit} onKeyDown={(event) => isSubmitKey(event) && submit(event)}>
      {children}
    </form>
  );
}

export function isSubmitKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat && !event.defaultPrevented;
}

const message = new Cell<{ text: string } | undefined>(undefined);

export function toast(text: string): void {
  message.set({ text });
}

export function Toasts() {
  const shown = useCell(message);
  useEffect(() => {
    const timer = setTimeout(() => message.set(undefined), 4000);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toasts" role="status">
      {shown && <p>{shown.text}</p>}
    </div>
  );
}

/** A page that is served over plain HTTP has no clipboard, so there the text is shown to copy by hand. */
export function Copy({ text, children }: Parent & { text: string }) {
  const [isShown, show] = useState(false);
  const copy = async (): Promise<void> => navigator.clipboard.writeText(text).then(() => toast("Copied"));
  return (
    <>
      <Button look="quiet" icon="copy" onClick={() => void copy().catch(() => show(true))}>
        {children}
      </Button>
      {isShown && (
        <Dialog title="Copy this" onClose={() => show(false)}>
          <textarea aria-label="Text to copy" readOnly value={text} onFocus={(event) => event.currentTarget.select()} />
        </Dialog>
      )}
    </>
  );
}

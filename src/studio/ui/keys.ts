/** Single-key shortcuts. They never fire while a person types, in a dialog, or from a key that is held down. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { letterKeys } from "../data/preferences.js";

const TYPING = "textarea, select, dialog, input:not([type=radio], [type=checkbox])";

export function useKeys(keys: Record<string, (() => void) | undefined>): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !letterKeys.value) return;
      if (document.querySelector("dialog[open]") || (event.target as Element).closest?.(TYPING)) return;
      const act = latest.current[event.key];
      if (!act) return;
      event.preventDefault();
      act();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}

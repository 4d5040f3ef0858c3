/** Tabs, with the arrow keys between them. */
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";

export type Tab = [name: string, content: () => ComponentChildren];

interface TabsProps {
  label: string;
  /** Those that are false are left out. */
  tabs: (Tab | false)[];
  /** Shown at the end of the row of tabs. */
  tools?: ComponentChildren;
}

export function Tabs({ label, tabs: given, tools }: TabsProps) {
  const tabs = given.filter((tab) => tab !== false);
  const [wanted, choose] = useState<string | undefined>(undefined);
  const id = useId();
  const at = Math.max(
    tabs.findIndex(([name]) => name === wanted),
    0,
  );
  const onKeyDown = (event: KeyboardEvent): void => {
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1 + tabs.length, Home: 0, End: tabs.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(tabs[to % tabs.length]?.[0]);
    document.getElementById(`${id}-${to % tabs.length}`)?.focus();
  };
  return (
    <div class="tabs">
      <div class="tabs-bar">
        <div role="tablist" aria-label={label} onKeyDown={onKeyDown}>
          {tabs.map(([name], index) => (
            <button
              key={name}
              id={`${id}-${index}`}
              type="button"
              role="tab"
              aria-selected={index === at}
              aria-controls={id}
              tabIndex={index === at ? 0 : -1}
              onClick={() => choose(name)}
            >
              {name}
            </button>
          ))}
        </div>
        {tools && <div class="row">{tools}</div>}
      </div>
      <div key={tabs[at]?.[0]} id={id} class="stack" role="tabpanel" aria-labelledby={`${id}-${at}`}>
        {tabs[at]?.[1]()}
      </div>
    </div>
  );
}

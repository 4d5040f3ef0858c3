/** The versions of a result, newest first, each shown against the one before it. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { StepVersion } from "stepwell/client";
import { Icon } from "./icon.js";
import { Ago, Badge } from "./parts.js";

type Version = Pick<StepVersion, "version" | "at" | "current" | "edit">;

export function Versions<V extends Version>({
  versions,
  show,
}: {
  versions: V[];
  show(one: V, before: V | undefined): ComponentChildren;
}) {
  const [wanted, choose] = useState<number | undefined>(undefined);
  const open = wanted ?? versions.at(-1)?.version;
  if (versions.length === 0) return <p class="muted">There are no versions yet.</p>;
  const item = (one: V, at: number) => (
    <li key={one.version}>
      <button
        type="button"
        aria-expanded={one.version === open}
        onClick={() => choose(one.version === open ? 0 : one.version)}
      >
        <Icon name={one.version === open ? "down" : "right"} />
        <strong>Version {one.version}</strong>
        <span class="muted">
          {authorOf(one)}, <Ago time={one.at} />
        </span>
        {one.current && <Badge tone="good">Current</Badge>}
      </button>
      {one.version === open && <div class="stack">{show(one, versions[at - 1])}</div>}
    </li>
  );
  return <ul class="versions">{versions.map(item).reverse()}</ul>;
}

function authorOf({ edit, version }: Version): string {
  if (!edit) return version > 1 ? "Made again" : "First made";
  if (edit.by) return `Edited by ${edit.by}`;
  return edit.channel === "file" ? "Edited on disk" : "Edited";
}

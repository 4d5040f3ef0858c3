/** One stage: what can be done with it now, and its output, contract, checks, versions and context. */

import type { OutputVersion } from "stepwell/client";
import { useDraft } from "../data/cell.js";
import { useLive } from "../data/live.js";
import { api, may } from "../data/session.js";
import { RunningText } from "../runs/running-text.js";
import { checksTab } from "../ui/checks.js";
import { DownloadLink, Files } from "../ui/file.js";
import { Markdown } from "../ui/markdown.js";
import { Await } from "../ui/parts.js";
import { Tabs } from "../ui/tabs.js";
import { Versions } from "../ui/versions.js";
import { titled } from "../ui/words.js";
import { StageActions } from "./actions.js";
import { ContextView } from "./context.js";
import { MaterialForm, MaterialList } from "./material.js";
import { type OutputDraft, OutputView } from "./output.js";
import type { StageProps } from "./stage-props.js";

/** The page follows the stage that needs attention. `onHold` keeps it on this one, and `onMoveOn` lets it follow again. */
export function StagePane({ onHold, onMoveOn, ...props }: StageProps & { onHold(): void; onMoveOn(): void }) {
  const { name, status, stage } = props;
  const [draft, setDraft] = useDraft<OutputDraft>(`output ${name} ${stage.name}`);
  const hasOutput = stage.outputs.length > 0 || draft !== undefined;
  const edit = (next: OutputDraft | undefined): void => {
    if (next && !draft) onHold();
    setDraft(next);
  };
  return (
    <section class="card stack" aria-label={titled(stage.name)}>
      <StageActions {...props} hasUnsaved={draft !== undefined && draft.text !== draft.base} onMoveOn={onMoveOn} />
      {stage.state === "running" && status.run_id && stage.step && (
        <RunningText runId={status.run_id} step={stage.step} />
      )}
      <Tabs
        label="About the stage"
        tabs={[
          hasOutput && ["Output", () => <OutputView {...props} draft={draft} setDraft={edit} />],
          ["Instructions", () => <Contract {...props} />],
          checksTab(stage.checks),
          Boolean(stage.step) && hasOutput && ["Versions", () => <History {...props} />],
          (hasOutput || stage.state === "failed") && ["Material", () => <Material {...props} />],
          ["Context", () => <ContextView {...props} />],
        ]}
      />
    </section>
  );
}

function Contract({ name, stage }: StageProps) {
  const loaded = useLive(() => api.workspace(name).contract(stage.name), [name, stage.name]);
  return (
    <Await loaded={loaded} what="the instructions">
      {({ path, text }) => (
        <div>
          <p class="eyebrow file">{path}</p>
          <Markdown text={text} />
        </div>
      )}
    </Await>
  );
}

function Material(props: StageProps) {
  const { name, stage } = props;
  return (
    <>
      <MaterialList {...props} />
      {may("review") && (
        <MaterialForm
          isNeeded
          draftName={`material ${name} ${stage.name}`}
          verb="Replace what was given"
          send={async (input) => input && api.workspace(name).supply(stage.name, input)}
        />
      )}
    </>
  );
}

function History({ name, stage }: StageProps) {
  const loaded = useLive(() => api.workspace(name).versions(stage.name), [name, stage.name]);
  const textsOf = ({ files }: OutputVersion) =>
    Object.fromEntries(files.map(({ path, text, base64 }) => [path, text ?? base64]));
  const show = (one: OutputVersion, last: OutputVersion | undefined) => (
    <>
      <Files files={textsOf(one)} before={last && textsOf(last)} />
      <div class="row">
        {one.files.map(
          ({ path, base64 }) => base64 !== undefined && <DownloadLink key={path} path={path} base64={base64} />,
        )}
      </div>
    </>
  );
  return (
    <Await loaded={loaded} what="the versions">
      {(versions) => <Versions versions={versions} show={show} />}
    </Await>
  );
}

/** A workspace: its stages in a line, the one that is chosen, and its jobs. */
import { useEffect, useRef, useState } from "preact/hooks";
import type { StageStatus, WorkspaceStatus } from "stepwell/client";
import { useLive } from "../data/live.js";
import { leadOn, linkTo, setQuery } from "../data/route.js";
import { api, may } from "../data/session.js";
import { Icon } from "../ui/icon.js";
import { Await, Button, Empty, LinkCard, lookOf, PageHead, State } from "../ui/parts.js";
import { counted, titled } from "../ui/words.js";
import { Edits } from "./edits.js";
import { EarlierJobs, NewJob } from "./jobs.js";
import { StagePane } from "./stage.js";

export function Workspaces({ name, query }: { name: string | undefined; query: Record<string, string> }) {
  const all = useLive(() => api.workspaces(), [], "");
  const only = all.data?.length === 1 ? all.data[0]?.name : undefined;
  useEffect(() => {
    if (only && !name) leadOn("workspaces", linkTo(["workspaces", only]));
  }, [only, name]);
  if (name) return <WorkspacePage key={name} name={name} stage={query.stage} hasOthers={(all.data?.length ?? 0) > 1} />;
  return (
    <div class="page">
      <PageHead title="Workspaces" about="Work that goes through stages, with a look from you after each." />
      <Await loaded={only ? {} : all} what="the workspaces">
        {(workspaces) =>
          workspaces.length === 0 ? (
            <Empty icon="folder" title="No workspace here">
              <p>
                A workspace is a folder of stages, written in plain text. Make one with <code>stepwell init</code>, and
                serve that folder.
              </p>
            </Empty>
          ) : (
            <ul class="cards">
              {workspaces.map((one) => (
                <Summary key={one.name} name={one.name} />
              ))}
            </ul>
          )
        }
      </Await>
    </div>
  );
}

function progressOf({ stages }: WorkspaceStatus): string {
  return `${stages.filter(({ state }) => state === "done").length} of ${counted(stages.length, "stage")} done`;
}

function Summary({ name }: { name: string }) {
  const status = useLive(() => api.workspace(name).status(), [name]).data;
  const current = status?.stages.find(({ state }) => state !== "done");
  return (
    <LinkCard to={linkTo(["workspaces", name])} icon="folder" title={titled(name)}>
      {current && (
        <p class="row">
          {titled(current.name)} <State state={current.state} />
        </p>
      )}
      <p class="small muted">{status && progressOf(status)}</p>
    </LinkCard>
  );
}

function WorkspacePage({ name, stage, hasOthers }: { name: string; stage: string | undefined; hasOthers: boolean }) {
  const loaded = useLive(() => api.workspace(name).status(), [name]);
  const [dialog, setDialog] = useState<"new" | "earlier" | undefined>(undefined);
  const { run_id: runId, job } = loaded.data ?? {};
  const onClose = (): void => setDialog(undefined);
  return (
    <div class="page">
      <PageHead
        title={titled(name)}
        back={hasOthers ? [linkTo(["workspaces"]), "Workspaces"] : undefined}
        about={
          loaded.data && (
            <>
              {job && <span>{job}</span>}
              <span>{progressOf(loaded.data)}</span>
              {runId && <a href={linkTo(["runs", runId])}>See every step</a>}
            </>
          )
        }
      >
        <Button look="quiet" onClick={() => setDialog("earlier")}>
          Earlier jobs
        </Button>
        {may("run") && runId && (
          <Button icon="plus" onClick={() => setDialog("new")}>
            New job
          </Button>
        )}
      </PageHead>
      <Await loaded={loaded} what="this workspace">
        {(status) => <Stages name={name} status={status} wanted={stage} />}
      </Await>
      {dialog === "new" && <NewJob name={name} onClose={onClose} />}
      {dialog === "earlier" && <EarlierJobs name={name} onClose={onClose} />}
    </div>
  );
}

function Stages({ name, status, wanted }: { name: string; status: WorkspaceStatus; wanted: string | undefined }) {
  const { stages } = status;
  const line = useRef<HTMLOListElement>(null);
  const current = stages.find(({ state }) => state !== "done") ?? stages.at(-1);
  const stage = stages.find((one) => one.name === wanted) ?? current;
  useEffect(
    () => line.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }),
    [stage?.name],
  );
  if (!stage) return <Empty icon="folder" title="This workspace has no stages" />;
  return (
    <>
      <ol ref={line} class="stage-line" aria-label="Stages">
        {stages.map((one) => (
          <Stop
            key={one.name}
            stage={one}
            link={linkTo(["workspaces", name], { stage: one.name })}
            isChosen={one === stage}
          />
        ))}
      </ol>
      <StagePane
        key={stage.name}
        name={name}
        status={status}
        stage={stage}
        onHold={() => setQuery({ stage: stage.name })}
        onMoveOn={() => setQuery({ stage: undefined })}
      />
      <Edits name={name} version={JSON.stringify(status)} />
    </>
  );
}

function Stop({ stage, link, isChosen }: { stage: StageStatus; link: string; isChosen: boolean }) {
  const { words, tone, icon } = lookOf(stage.skipped ? "skipped" : stage.state);
  return (
    <li class={tone}>
      <a href={link} aria-current={isChosen ? "step" : undefined}>
        <Icon name={icon} />
        <span>
          <strong>{titled(stage.name)}</strong>
          <span class="small">
            {" "}
            {words}
            {stage.edited && " · edited"}
          </span>
        </span>
      </a>
    </li>
  );
}

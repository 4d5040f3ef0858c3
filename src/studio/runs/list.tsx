/** Runs, newest first, filtered by workflow and status. */
import { useState } from "preact/hooks";
import type { RunFilter, RunSummary } from "stepwell/client";
import { useLive } from "../data/live.js";
import { linkTo, setQuery } from "../data/route.js";
import { api } from "../data/session.js";
import { Ago, Await, Button, Empty, lookOf, PageHead, Select, State, Table } from "../ui/parts.js";
import { lasting, titled } from "../ui/words.js";

const STATUSES: RunSummary["status"][] = ["waiting", "running", "queued", "completed", "failed", "cancelled"];
const PAGE = 50;

export function isOver({ status }: RunSummary): boolean {
  return status === "completed" || status === "failed" || status === "cancelled";
}

export function tookOf(run: RunSummary): string | undefined {
  return isOver(run) ? lasting(Date.parse(run.updated_at) - Date.parse(run.created_at)) : undefined;
}

export function RunList({ query }: { query: Record<string, string> }) {
  const { workflow } = query;
  const status = STATUSES.find((one) => one === query.status);
  const names = useLive(() => api.workflows(), [], "").data?.map(({ name }) => name) ?? [];
  return (
    <div class="page">
      <PageHead title="Runs">
        <div class="filters">
          <Select
            label="Workflow"
            value={workflow}
            options={[["", "All workflows"], ...names.sort().map((name): [string, string] => [name, titled(name)])]}
            onChange={(value) => setQuery({ workflow: value })}
          />
          <Select
            label="Status"
            value={status}
            options={[["", "Any status"], ...STATUSES.map((one): [string, string] => [one, lookOf(one).words])]}
            onChange={(value) => setQuery({ status: value })}
          />
        </div>
      </PageHead>
      <Pages key={`${workflow} ${status}`} filter={{ workflow, status }} />
    </div>
  );
}

function Pages({ filter }: { filter: RunFilter }) {
  const [cursors, setCursors] = useState<string[]>([]);
  const loaded = useLive(() => api.runs({ ...filter, limit: PAGE, after: cursors.at(-1) }), cursors);
  return (
    <Await loaded={loaded} what="the runs">
      {({ runs, next }) => (
        <>
          {runs.length === 0 ? (
            <Empty icon="runs" title={filter.workflow || filter.status ? "No runs match" : "No runs yet"}>
              <p>A run is one go through a workflow. Each is kept here, step by step.</p>
              <a href={linkTo(["workflows"])}>Start a workflow</a>
            </Empty>
          ) : (
            <div class="card flush runs">
              <Table head={["Workflow", "Status", "Started", "Took"]}>
                {runs.map((run) => (
                  <tr key={run.run_id}>
                    <td>
                      <a class="covering" href={linkTo(["runs", run.run_id])}>
                        <strong>{titled(run.workflow)}</strong> <span class="id">{run.run_id}</span>
                      </a>
                    </td>
                    <td>
                      <State state={run.status} />
                    </td>
                    <td>
                      <Ago time={run.created_at} />
                    </td>
                    <td>{tookOf(run)}</td>
                  </tr>
                ))}
              </Table>
            </div>
          )}
          <div class="row end">
            {cursors.length > 0 && (
              <Button icon="left" onClick={() => setCursors(cursors.slice(0, -1))}>
                Newer
              </Button>
            )}
            {next && (
              <Button icon="right" onClick={() => setCursors([...cursors, next])}>
                Older
              </Button>
            )}
          </div>
        </>
      )}
    </Await>
  );
}

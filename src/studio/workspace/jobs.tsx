/** Putting a job away to start the next, and bringing an earlier one back. */
import { useState } from "preact/hooks";
import { useAction, useLive } from "../data/live.js";
import { linkTo, setQuery } from "../data/route.js";
import { api, may } from "../data/session.js";
import { Labelling } from "../form/controls.js";
import { Confirm, Dialog, toast } from "../ui/overlays.js";
import { Ago, Await, Button, Failure } from "../ui/parts.js";

interface JobProps {
  name: string;
  onClose(): void;
}

export function NewJob({ name, onClose }: JobProps) {
  const [label, setLabel] = useState("");
  const start = async (): Promise<void> => {
    await api.workspace(name).newJob(label.trim() || undefined);
    setQuery({ stage: undefined });
  };
  return (
    <Confirm title="Start a new job?" verb="Start a new job" work={start} onClose={onClose}>
      <p>The present job is put away with all its outputs, and the stages are cleared. You can bring it back later.</p>
      <Labelling isOptional label="A name for the present job" hint="Without one, it goes by its date.">
        {(wiring) => (
          <input {...wiring} type="text" value={label} onInput={(event) => setLabel(event.currentTarget.value)} />
        )}
      </Labelling>
    </Confirm>
  );
}

export function EarlierJobs({ name, onClose }: JobProps) {
  const loaded = useLive(() => api.workspace(name).jobs(), [name]);
  const action = useAction();
  const restore = async (job: string): Promise<void> => {
    await api.workspace(name).restore(job);
    toast(`${job} is the present job`);
    onClose();
  };
  return (
    <Dialog title="Earlier jobs" onClose={onClose}>
      <div class="stack">
        <Await loaded={loaded} what="the jobs">
          {(jobs) => (
            <>
              <p class="muted">
                {jobs.length > 0
                  ? "Bringing one back puts the present job away first."
                  : "There are none yet. Starting a new job puts the present one here."}
              </p>
              {jobs.toReversed().map((job) => (
                <div key={job.name} class="spread">
                  <p>
                    {job.run_id ? <a href={linkTo(["runs", job.run_id])}>{job.name}</a> : job.name}{" "}
                    <span class="muted small">
                      <Ago time={job.at} />
                    </span>
                  </p>
                  {may("run") && (
                    <Button disabled={action.isBusy} onClick={() => action.run(() => restore(job.name))}>
                      Bring back
                    </Button>
                  )}
                </div>
              ))}
            </>
          )}
        </Await>
        <Failure error={action.error} />
      </div>
    </Dialog>
  );
}

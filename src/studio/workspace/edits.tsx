/** Where people step in: how often each stage's output was edited, over all jobs. It appears with the first edit. */
import { useLive } from "../data/live.js";
import { api } from "../data/session.js";
import { Await } from "../ui/parts.js";
import { counted, figure, titled } from "../ui/words.js";

const MOST_RECURRING = 5;

export function Edits({ name, version }: { name: string; version: string }) {
  const loaded = useLive(() => api.workspace(name).insights(), [name], version);
  if (!loaded.error && !loaded.data?.stages.some((stage) => stage.edited + stage.sent_back > 0)) return null;
  return (
    <section class="card stack" aria-label="Edits by stage">
      <header>
        <h2>Edits by stage</h2>
        <p class="muted">A stage that is edited in most jobs may need better instructions.</p>
      </header>
      <Await loaded={loaded} what="the edits">
        {({ stages, recurring }) => (
          <>
            <figure class="chart edits">
              {stages.map(({ name, jobs, edited, edit_rate, words_added, words_removed, sent_back }) => (
                <div key={name}>
                  <span class="clip">{titled(name)}</span>
                  <span class="bar">
                    <span class="fill" style={{ width: `${edit_rate * 100}%` }} />
                  </span>
                  <span>
                    {jobs > 0 ? `${edited} of ${counted(jobs, "job")}` : "Not run yet"}
                    {edited > 0 && ` · +${figure(words_added)} −${figure(words_removed)} words`}
                    {sent_back > 0 && ` · ${sent_back} sent back`}
                  </span>
                </div>
              ))}
            </figure>
            {recurring.length > 0 && (
              <div>
                <p class="eyebrow">Edits that recur</p>
                <ul class="bullets">
                  {recurring.slice(0, MOST_RECURRING).map(({ stage, jobs, description }) => (
                    <li key={`${stage} ${description}`}>
                      {titled(stage)}, in {counted(jobs, "job")}: {description}
                    </li>
                  ))}
                </ul>
              </div>
            )}
          </>
        )}
      </Await>
    </section>
  );
}

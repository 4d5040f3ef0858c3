// Its own worker loop and result() poll slowly, so this drives tick() and asks the back end only when a run is about to end.
import { setImmediate as turn } from "node:timers/promises";
import { OpenWorkflow } from "openworkflow";

async function count(step, steps) {
  let value = 0;
  for (let n = 0; n < steps; n++) value = await step.run({ name: `add-${n}` }, () => value + 1);
  return value;
}

export async function connect(db) {
  const backend = db.startsWith("postgres")
    ? await (await import("openworkflow/postgres")).BackendPostgres.connect(db)
    : (await import("openworkflow/sqlite")).BackendSqlite.connect(db);
  const client = new OpenWorkflow({ backend });
  const marks = new Map();
  const mark = (id) => marks.get(id) ?? marks.set(id, Promise.withResolvers()).get(id);
  const define = (name, fn) =>
    client.defineWorkflow({ name }, async (context) => {
      const output = await fn(context);
      mark(context.run.id).resolve();
      return output;
    });
  const chain = define("chain", ({ step, input }) => count(step, input));
  const fan = define("fan", ({ step, input }) =>
    Promise.all(Array.from({ length: input }, (_, n) => step.run({ name: `echo-${n}` }, () => n))),
  );
  const paused = define("paused", async ({ step, input, run }) => {
    const value = await count(step, input);
    mark(`waiting ${run.id}`).resolve();
    return value + (await step.waitForSignal({ signal: run.id })).data;
  });

  /** A worker of one slot makes one claim a tick, where a wide one would make a claim for every free slot. */
  async function claim() {
    const worker = client.newWorker();
    while ((await worker.tick()) === 0) await turn();
  }
  async function until(workflowRunId, test) {
    for (; ; await turn()) {
      const run = await backend.getWorkflowRun({ workflowRunId });
      if (test(run)) return run;
    }
  }
  async function finish(id) {
    await claim();
    await mark(id).promise;
    return (await until(id, ({ status }) => status === "completed")).output;
  }
  const start = async (workflow, input) => (await workflow.run(input)).workflowRun.id;
  return {
    chain: async (steps) => finish(await start(chain, steps)),
    fan: async (width) => finish(await start(fan, width)),
    async pause(steps) {
      const id = await start(paused, steps);
      await claim();
      await mark(`waiting ${id}`).promise;
      await until(id, ({ workerId }) => workerId === null);
      return async (data) => {
        await client.sendSignal({ signal: id, data });
        return finish(id);
      };
    },
    close: () => backend.stop(),
  };
}

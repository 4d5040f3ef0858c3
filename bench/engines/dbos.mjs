// It keeps a waiting workflow in memory, so it has no replay to measure.
import { DBOS } from "@dbos-inc/dbos-sdk";

export async function connect(db) {
  const chain = DBOS.registerWorkflow(
    async (steps) => {
      let value = 0;
      for (let n = 0; n < steps; n++) value = await DBOS.runStep(async () => value + 1, { name: "add" });
      return value;
    },
    { name: "chain" },
  );
  const fan = DBOS.registerWorkflow(
    (width) => Promise.all(Array.from({ length: width }, (_, n) => DBOS.runStep(async () => n, { name: "echo" }))),
    { name: "fan" },
  );
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: db, logLevel: "error", runAdminServer: false });
  await DBOS.launch();
  // As methods, they would be taken for those of a DBOS class.
  return { chain: (steps) => chain(steps), fan: (width) => fan(width), close: () => DBOS.shutdown() };
}

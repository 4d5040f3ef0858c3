import { join } from "node:path";
import { backupDatabase, confirmDatabase, copyDatabase, restoreDatabase, workflow } from "stepwell";
import { expect, onTestFinished, test } from "vitest";
import { keepTimetable, tickRecords } from "../../src/project/ticks.js";
import { readCron } from "../../src/system/cron.js";
import { newServer } from "../server/support.js";
import { latch, newDb, newEngine, onPostgres } from "../support/engines.js";
import { tempDir } from "../support/files.js";

const YEAR = new Date().getUTCFullYear();
/** Half a year from now in either direction, so that no tick falls within a test. */
const MONTH = (new Date().getUTCMonth() + 6) % 12;
const YEARLY = `0 0 1 ${MONTH + 1} *`;
const tickBefore = (years) => Date.UTC(YEAR - years - Number(Date.UTC(YEAR, MONTH) > Date.now()), MONTH);
const DEAD = { host: "elsewhere", pid: 1 };

/** As a worker left it that last ran three ticks ago. */
const lastKept = (more) => ({ through: tickBefore(3), starting: [], missed: 0, keeper: DEAD, ...more });

/** Has each engine account for the timetable once. */
async function keep(engines, record, { catchUp = false, pattern = YEARLY } = {}) {
  const timetable = { id: "t", name: "t", workflow: "w", cron: await readCron(pattern, "UTC"), catchUp };
  if (record) await engines[0].documents.put("schedules", "t", record);
  const seen = { started: new Set(), missed: [], errors: [] };
  const duties = {
    start: async (tick) => seen.started.add(+tick),
    onMissed: (ticks) => seen.missed.push(ticks),
    onError: (error) => seen.errors.push(error.message),
  };
  for (const stop of engines.map((engine) => keepTimetable(engine, timetable, duties))) await stop();
  return { ...seen, started: [...seen.started], record: (await tickRecords(engines[0].documents))[0] };
}

test.each([false, true])("missed ticks are told of once among three workers (catchUp: %s)", async (catchUp) => {
  const db = await newDb();
  const engines = [await newEngine({ db }), await newEngine({ db }), await newEngine({ db })];
  const { started, missed, record } = await keep(engines, lastKept(), { catchUp });
  expect(missed).toMatchObject([{ missed: 3, first: tickBefore(2), last: tickBefore(0), madeUp: catchUp }]);
  expect(started).toEqual(catchUp ? [tickBefore(0)] : []);
  expect(record).toMatchObject({ missed: 3, starting: [] });
  expect(await keep(engines, undefined, { catchUp })).toMatchObject({ started: [], missed: [] });
});

const WAYS_BACK = {
  async "a restore"(db) {
    await backupDatabase(`${db}.backup`, { db });
    await restoreDatabase(`${db}.backup`, { db, force: true });
  },
  ...(onPostgres && {
    async "a copy that was given up"(db) {
      await copyDatabase(await newDb(), { db });
      await confirmDatabase({ db });
    },
  }),
};

test.each(Object.entries(WAYS_BACK))("after %s, ticks that may have run are only reported", async (_, goBack) => {
  const db = join(tempDir(), "runs.db");
  const first = await newEngine({ db, work: false });
  await first.documents.put("schedules", "t", lastKept({ starting: [tickBefore(3)] }));
  await first.close();
  await goBack(db);
  const engines = [await newEngine({ db, work: false })];
  const { started, missed, record } = await keep(engines, undefined, { catchUp: true });
  expect([started, missed]).toMatchObject([[], [{ missed: 3, madeUp: false }]]);
  const later = await keep(engines, { ...record, through: tickBefore(1) }, { catchUp: true });
  expect(later.started).toEqual([tickBefore(0)]);
});

test("a new schedule has missed nothing", async () => {
  expect(await keep([await newEngine()], undefined, { catchUp: true })).toMatchObject({ started: [], missed: [] });
});

test("a tick that a killed worker had taken is started by the next, and is not missed", async () => {
  const record = lastKept({ through: tickBefore(0), starting: [tickBefore(0)] });
  expect(await keep([await newEngine()], record)).toMatchObject({ started: [tickBefore(0)], record: { missed: 0 } });
});

test("after more ticks than are counted, the one that is made up is still the latest", async () => {
  const before = Date.now();
  const { started } = await keep([await newEngine()], lastKept(), { catchUp: true, pattern: "* * * * *" });
  expect(started).toHaveLength(1);
  expect(started[0]).toBeGreaterThan(before - 60_000);
});

test("a tick whose run is refused is reported and counted, and not tried for ever", async () => {
  const engine = await newEngine();
  await engine.documents.put("schedules", "t", lastKept({ through: tickBefore(0), starting: [tickBefore(0)] }));
  const told = latch();
  const timetable = { id: "t", name: "t", workflow: "w", cron: await readCron(YEARLY, "UTC") };
  const stop = keepTimetable(engine, timetable, { start: () => Promise.reject(new Error("no")), onError: told.open });
  onTestFinished(stop);
  expect((await told).message).toBe("no");
  await stop();
  expect(await tickRecords(engine.documents)).toMatchObject([{ missed: 1, starting: [] }]);
});

test("the settings' catchUp starts the latest tick's run, and the metrics count all that were missed", async () => {
  const db = await newDb();
  const flow = workflow("brief", () => "done");
  const schedules = [{ cron: YEARLY, workflow: flow, catchUp: true }];
  const first = await newEngine({ db, schedules });
  await expect.poll(() => first.documents.list("schedules"), { timeout: 30_000 }).toHaveLength(1);
  const [{ id, data }] = await first.documents.list("schedules");
  await first.documents.put("schedules", id, { ...data, ...lastKept() });
  await first.close();
  const { engine, send } = await newServer({ db, schedules });
  await expect.poll(() => engine.list(), { timeout: 30_000 }).toHaveLength(1);
  expect((await engine.list())[0].id).toContain(new Date(tickBefore(0)).toISOString().slice(0, 7).replace("-", ""));
  expect(await (await send("GET", "/metrics")).text()).toContain(
    'stepwell_schedule_missed_ticks{schedule="brief",workflow="brief"} 3\n',
  );
});

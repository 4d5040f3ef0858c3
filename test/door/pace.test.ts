import { expect, test } from "vitest";
import { allot, NO_CALLS, stillInForce } from "../../src/door/pace.js";

/** Workers that share one record. The function asks for calls at a time, as a worker with none in flight. */
function workers(terms) {
  const ask = (worker, waiting, now) => {
    const demand = { id: worker, worker, terms, server: "one", inFlight: 0, waiting, pausedUntil: 0, trips: [] };
    const allotment = allot(stillInForce(ask.pace, new Set(), now), demand, now);
    ask.pace = allotment.pace;
    return allotment;
  };
  ask.pace = NO_CALLS;
  return ask;
}

test("a worker that always comes back first does not get all of a model's rate", () => {
  const ask = workers({ requestsPerMinute: 1 });
  const served = [];
  for (let minute = 0; minute < 5; minute++)
    for (const worker of ["quick", "slow"]) if (ask(worker, 100, minute * 60_000).admitted > 0) served.push(worker);
  expect(served).toEqual(["quick", "quick", "slow", "quick", "slow"]);
});

test("a turn is kept only briefly for calls that do not come back", () => {
  const ask = workers({ requestsPerMinute: 1 });
  expect(ask("gone", 2, 0)).toMatchObject({ admitted: 1, opensAt: 60_000 });
  expect(ask("other", 1, 60_000)).toMatchObject({ admitted: 0, opensAt: 60_000 });
  expect(ask("other", 1, 62_000).admitted).toBe(1);
});

test("a high rate is never exceeded in any minute, is nearly used up, and keeps the record small", () => {
  const ask = workers({ requestsPerMinute: 3000 });
  const starts = [];
  let largest = 0;
  for (let now = 0; now < 300_000; now += 37) {
    const { admitted, pace } = ask(`worker ${now % 3}`, 1 + (now % 5), now);
    starts.push(...Array(admitted).fill(now));
    largest = Math.max(largest, JSON.stringify(pace).length);
  }
  expect(starts.filter((at, index) => at - starts[index - 3000] < 60_000)).toEqual([]);
  expect(starts.length).toBeGreaterThan(5 * 3000 * 0.97);
  expect(largest).toBeLessThan(4000);
});

test("a rate that is no whole number is held over a longer time", () => {
  expect(workers({ requestsPerMinute: 1.5 })("one", 5, 0)).toMatchObject({ admitted: 2, opensAt: 80_000 });
});

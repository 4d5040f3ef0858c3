// The storm's runs under limits and two versions: starts and signals them, and checks what their step bodies saw.
import { setTimeout as delay } from "node:timers/promises";
import { CONCURRENCY, NOTES, RATE } from "./workflows.mjs";

/** More than the rate allows at once, with more for each customer than may be at work. */
const BURST = 12;
/** The database's clock and a process's are read in whole milliseconds, and rounded in different ways. */
const ROUNDING_MS = 5;

/** `versions` holds the workflow under each version. Every order is sent its notes one by one, whenever it is seen to wait. */
export function placeOrders(client, versions) {
  const placed = new Map();
  let stopped = false;
  async function sendNote(id) {
    const order = placed.get(id);
    const note = NOTES[order.notesSent];
    if (note === undefined) return;
    await client.signal(id, "note", note, { messageId: note });
    order.notesSent++;
  }
  const loop = (async () => {
    for (; !stopped; await delay(50))
      for (const { id } of await client.list({ workflow: "order", status: "waiting" }))
        await sendNote(id).catch((error) => {
          // The note is sent again when the order next waits, as one does that was stopped as a crash loop and resumed.
          if (!["store_unsure", "conflict"].includes(error.code)) throw error;
        });
  })();
  return {
    placed,
    burst() {
      const first = placed.size;
      const start = (n) => {
        const input = { id: `order-${n}`, customer: `customer-${n % 2}`, region: `region-${(first / BURST) % 2}` };
        const version = n % 3 === 0 ? 2 : 1;
        placed.set(input.id, { ...input, version, placedAt: Date.now(), notesSent: 0 });
        return client.start(versions[version], input, { id: input.id });
      };
      return Promise.all(Array.from({ length: BURST }, (_, n) => start(first + n)));
    },
    stop() {
      stopped = true;
      return loop;
    },
  };
}

/** `effects` and `ends` are what the bodies logged. Until `rolledBackAt`, a worker of version 2 was alive. */
export async function checkOrders({ client, placed, effects, ends, rolledBackAt }) {
  const endedAt = new Map(ends.map(({ id, at }) => [id, at]));
  const byRun = groups(effects, ({ step }) => step.split("/")[0]);
  const orders = [];
  for (const order of placed.values()) {
    const [{ steps, output }, events] = await Promise.all([client.get(order.id), client.events(order.id)]);
    const committed = new Set(steps.map((step) => step.output?.id));
    const bodies = (byRun.get(order.id) ?? []).map(({ id, seen }) => {
      const isCommitted = committed.has(id);
      const end = endedAt.get(id) ?? Number.POSITIVE_INFINITY;
      return { ...seen, isCommitted, until: isCommitted ? end : Math.min(end, takenOverAt(events, seen.after)) };
    });
    orders.push({ ...order, output, events, bodies: bodies.sort((one, other) => one.beganAt - other.beganAt) });
  }
  const mostAtWork = Math.max(...[...groups(orders, ({ customer }) => customer).values()].map(mostAtOnce));
  const having = (test) => orders.filter(test).length;
  const counts = {
    orders: orders.length,
    mostAtWork,
    cutOffBodies: orders.flatMap(({ bodies }) => bodies).filter(({ isCommitted }) => !isCommitted).length,
    warmWakes: orders.flatMap(warmWakes).length,
    upgraded: having(({ bodies }) => bodies[0]?.version === 1 && bodies.some(({ version }) => version === 2)),
    rolledBack: having((order) => olderCodeIn(order).length > 0),
  };
  const tooFast = [...groups(orders, ({ region }) => region).values()].map(excessOfRate).find(Boolean);
  const tooOld = orders.find((order) => olderCodeIn(order).some(({ beganAt }) => beganAt < rolledBackAt));
  const garbled = orders.find(({ output }) => output && String(output.notes) !== String(NOTES));
  const problems = [
    mostAtWork > CONCURRENCY && `${mostAtWork} orders of one customer were at work at once, of ${CONCURRENCY} allowed.`,
    tooFast,
    tooOld && `Version 1 worked ${tooOld.id} after version 2 had, while a worker of version 2 lived.`,
    garbled && `${garbled.id} was sent ${NOTES}, and took ${garbled.output.notes}.`,
    counts.warmWakes === 0 && "No order was woken without a replay, so nothing was shown of that.",
  ];
  return { counts, problems: problems.filter(Boolean) };
}

/** When the run was first taken from a worker after the step of that name, or after its start. */
function takenOverAt(events, after) {
  const since = events.findIndex(({ type, step }) => type === "step_completed" && step === after);
  const takeover = events.slice(since + 1).find(({ type }) => type === "workflow_interrupted");
  return takeover?.at ?? Number.POSITIVE_INFINITY;
}

function mostAtOnce(orders) {
  const bodies = orders.flatMap((order) => order.bodies);
  const atWork = (time) => bodies.filter(({ beganAt, until }) => beganAt <= time && time < until).length;
  return Math.max(...bodies.map(({ beganAt }) => atWork(beganAt)));
}

/**
 * An order was let in after it was placed, and before its first body began. A kill or a freeze can put any time between
 * those, so a stretch of time is charged only with the orders of which both lie within it.
 */
function excessOfRate(orders) {
  const begun = orders.flatMap(({ placedAt, bodies: [first] }) => (first ? { placedAt, beganAt: first.beganAt } : []));
  begun.sort((one, other) => one.beganAt - other.beganAt);
  for (const { placedAt: from } of begun)
    for (const [index, { beganAt }] of begun.filter(({ placedAt }) => placedAt >= from).entries()) {
      const allowed = RATE.limit * (Math.floor((beganAt - from + ROUNDING_MS) / RATE.perMs) + 1);
      if (index >= allowed)
        return `${index + 1} orders of one region began within ${beganAt - from} ms, of ${allowed} allowed.`;
    }
  return undefined;
}

/** Version 1's bodies after version 2 had the run. One that was cut off may be a frozen worker's, from before that. */
function olderCodeIn({ version, bodies }) {
  const committed = bodies.filter(({ isCommitted }) => isCommitted);
  const upgrade = version === 2 ? 0 : committed.findIndex((body) => body.version === 2);
  return upgrade < 0 ? [] : committed.slice(upgrade).filter((body) => body.version === 1);
}

/** The bodies that ran in the same call of the workflow function as the one before, with a suspension between the two. */
function warmWakes({ bodies, events }) {
  const suspensions = events.filter(({ type }) => type === "workflow_waiting");
  return bodies.filter(({ pass, beganAt }, index) => {
    const before = bodies[index - 1];
    return before?.pass === pass && suspensions.some(({ at }) => before.beganAt < at && at <= beganAt);
  });
}

function groups(items, keyOf) {
  const found = new Map();
  for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
  return found;
}

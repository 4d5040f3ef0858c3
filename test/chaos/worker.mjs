// A worker of the crash test. A message tells it to kill itself at one side of a coming commit.
import { Engine } from "../../dist/engine/index.js";
import { open } from "../../dist/index.js";
import { Store } from "../../dist/store/store.js";
import { chaosWorkflows } from "./workflows.mjs";

const { db, logFile, leaseMs, model, version, without = [], onlyOrders } = JSON.parse(process.argv[2]);
const { job, order, silent } = chaosWorkflows(logFile, { version, without });

let trap;
process.on("message", (message) => {
  trap = message;
});
process.on("disconnect", () => process.exit());

function faultPoint(point) {
  if (trap?.point === point && --trap.count === 0) process.kill(process.pid, "SIGKILL");
}

const onError = (error) => process.send({ fault: error.message });
if (model) await open({ db, model, workflows: [silent], onError });
else
  await new Engine(await Store.open(db, { faultPoint }), {
    workflows: onlyOrders ? [order] : [job, order],
    leaseMs,
    concurrency: onlyOrders ? 1 : 8,
    limits: without.includes("warm") ? { warmBytes: 1 } : {},
    onError,
  }).begin();
process.send({ ready: true });

// One run is one ticket. An agent talks with the customer for days, and hands over to a person when it must.
import { appendFile } from "node:fs/promises";
import { agent, ask, defineTool, race, sleep, step, waitFor, workflow } from "stepwell";
import { z } from "zod";

const HOUR = 3_600_000;
// These stand in for a shop's database, its payment provider and its chat.
const ORDERS: Record<string, object> = { "A-17": { item: "Kettle", price: 40, status: "delivered" } };
const note = (file: string, line: object) => appendFile(new URL(file, import.meta.url), `${JSON.stringify(line)}\n`);

const findOrder = defineTool({
  name: "find_order",
  description: "Gives an order's item, price and status.",
  input: z.object({ order: z.string() }),
  tags: ["read_only"],
  run: ({ order }) => ORDERS[order] ?? "There is no such order.",
});

const refund = defineTool({
  name: "refund",
  description: "Refunds an order.",
  input: z.object({ order: z.string(), amount: z.number().positive() }),
  once: true,
  approval: ({ amount }) => amount > 50,
  run: (payment) => note("refunds.jsonl", payment),
});

const Answer = z.object({
  reply: z.string().describe("What the customer is told."),
  handOver: z.boolean().describe("True if a person must take over."),
});

const send = (key: string, text: string) =>
  step("send", ({ input, runId }) => note("sent.jsonl", { ticket: runId, text: input }), {
    key,
    input: text,
    once: true,
  });

// With "keep", a new prompt applies from the next message on, and what has been said stays as it is.
export default workflow("support-desk", { description: "Talks with a customer.", onChange: "keep" }, async () => {
  let colleague: string | undefined;
  for (let turn = 1; ; turn++) {
    const next = await race({
      customer: () => waitFor("message", { key: turn, returns: z.string() }),
      silence: () => sleep(7 * 24 * HOUR),
    });
    if (next.name === "silence") return { messages: turn - 1 };

    const { reply, handOver } = await agent("answer", {
      key: turn,
      thread: "customer",
      profile: "support",
      prompt: colleague ? `A colleague has told the customer: ${colleague}\nAnswer their next message.` : "Answer.",
      input: next.value,
      tools: [findOrder, refund],
      returns: Answer,
      mockOutput: { reply: "Let me get a colleague.", handOver: true },
    });
    await send(`${turn}`, reply);
    colleague = undefined;
    if (!handOver) continue;

    const taken = await race({
      person: () =>
        ask("What shall we tell the customer?", {
          name: "handover",
          key: turn,
          input: { customer: next.value, agent: reply },
          returns: z.string(),
        }),
      nobody: () => sleep(4 * HOUR),
    });
    colleague =
      taken.name === "person" ? taken.value : "Nobody is free just now. Write again, and I will try once more.";
    await send(`${turn} handover`, colleague);
  }
});

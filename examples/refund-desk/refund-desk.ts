// A refund is paid once, when as many of the right people as its size needs have approved it.
import { appendFile } from "node:fs/promises";
import { review, step, workflow } from "stepwell";
import { z } from "zod";

const HOUR = 3_600_000;
// A line in this file stands in for a payment provider.
const PAYMENTS = new URL("payments.jsonl", import.meta.url);

const Refund = z.object({ order: z.string(), amount: z.number().positive(), note: z.string().default("") });

export default workflow("refund-desk", { description: "Pays a refund.", input: Refund }, async (asked) => {
  const refund =
    asked.amount < 50
      ? asked
      : await review(`Refund ${asked.amount} for order ${asked.order}?`, asked, {
          name: "approval",
          returns: Refund,
          assignee: "finance",
          approvals: asked.amount > 5000 ? 2 : 1,
          // The amount has decided who must approve, so nobody may change it.
          editable: ["note"],
          escalate: { afterMs: 24 * HOUR, to: "managers" },
          timeoutMs: 72 * HOUR,
        });
  await step("pay", ({ input }) => appendFile(PAYMENTS, `${JSON.stringify(input)}\n`), {
    input: refund,
    once: true,
  });
  return refund;
});

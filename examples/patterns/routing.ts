/** One short call sorts the message, and code hands it to a specialist. The schema closes the set of labels. */
import { agent, ask, workflow } from "stepwell";
import { z } from "zod";

const SPECIALISTS = {
  payments: "You handle invoices, cards and refunds. Answer in three sentences at most.",
  faults: "You handle errors and outages. Give the next thing to try, in three sentences at most.",
};

export default workflow(
  "routing",
  {
    description: "Answers a support message, or passes it to a person.",
    input: z.object({ message: z.string().min(1) }),
  },
  async ({ message }) => {
    const { desk } = await agent("sort", {
      prompt: "Which desk should take this message? Choose other if you are not sure.",
      input: message,
      returns: z.object({ desk: z.enum(["payments", "faults", "other"]) }),
      mockOutput: { desk: "payments" },
    });
    const reply =
      desk === "other"
        ? await ask("How should we reply?", { input: message, returns: z.string().min(1) })
        : await agent(desk, {
            prompt: SPECIALISTS[desk],
            input: message,
            mockOutput: "The second charge is a hold, and your bank will release it within five days.",
          });
    return { desk, reply };
  },
);

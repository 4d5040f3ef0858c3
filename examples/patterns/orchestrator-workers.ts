/** The model chooses which specialists to ask, and what to ask them. Their profiles are in stepwell.config.ts. */
import { agent, workflow } from "stepwell";
import { z } from "zod";

export default workflow(
  "orchestrator-workers",
  {
    description: "Answers a question about a planned event by asking the specialists that it needs.",
    input: z.object({ question: z.string().min(1) }),
    budget: { tokens: 50_000 },
  },
  ({ question }) =>
    agent("plan", {
      profile: "planner",
      prompt: question,
      mockOutput: "Book the hall for 80, and order a buffet for 70.",
    }),
);

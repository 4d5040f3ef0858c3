/** Write, judge, revise. The number of rounds is code, and the result says whether the text really passed. */
import { agent, goal, workflow } from "stepwell";
import { z } from "zod";

const Verdict = z.object({ passed: z.boolean(), feedback: z.string().optional() });

export default workflow(
  "evaluator-optimizer",
  {
    description: "Writes an email's subject line until a judge accepts it, in three rounds at most.",
    input: z.object({ email: z.string().min(1) }),
  },
  async ({ email }) => {
    const { value, passed, iterations } = await goal(
      (previous, feedback) =>
        agent("write", {
          prompt: "Write a subject line for this email. If there is feedback on a previous one, act on it.",
          input: { email, previous, feedback },
          mockOutput: "Office closed on Friday for rewiring",
        }),
      (subject) =>
        agent("judge", {
          prompt: "Pass this subject line only if it is under 60 characters and says what the reader must know.",
          input: { email, subject },
          returns: Verdict,
          mockOutput: { passed: true },
        }),
      { maxIters: 3 },
    );
    return { subject: value, passed, rounds: iterations };
  },
);

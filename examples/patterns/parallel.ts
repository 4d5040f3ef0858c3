/** Independent calls overlap, and one more call brings their results together. */
import { agent, parallel, workflow } from "stepwell";
import { z } from "zod";

const ANGLES = ["cost", "risk", "schedule"];

export default workflow(
  "parallel",
  {
    description: "Weighs a proposal from three angles at once.",
    input: z.object({ proposal: z.string().min(1) }),
  },
  async ({ proposal }) => {
    const opinions = await parallel(
      ANGLES.map((angle) => async () => ({
        angle,
        opinion: await agent("weigh", {
          key: angle,
          prompt: `Judge this proposal on ${angle} alone, in two sentences.`,
          input: proposal,
          mockOutput: `Acceptable on ${angle}.`,
        }),
      })),
    );
    const advice = await agent("advise", {
      prompt: "From these opinions, say whether to go ahead, and why.",
      input: opinions,
      mockOutput: "Go ahead: no angle speaks against it.",
    });
    return { opinions, advice };
  },
);

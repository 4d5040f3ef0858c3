/** Each step's result is the next step's input. The order is code, so it is the same in every run. */
import { agent, workflow } from "stepwell";
import { z } from "zod";

export default workflow(
  "sequential",
  {
    description: "Explains a change to customers, then cuts that down to one line.",
    input: z.object({ change: z.string().min(1) }),
  },
  async ({ change }) => {
    const note = await agent("explain", {
      prompt: "Explain this change to a customer in one short paragraph.",
      input: change,
      mockOutput: "Exports now run in the background, so you can keep working. We email you when the file is ready.",
    });
    const line = await agent("shorten", {
      prompt: "Cut this down to one line for a changelog.",
      input: note,
      mockOutput: "Exports now run in the background.",
    });
    return { note, line };
  },
);

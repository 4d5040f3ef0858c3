import { defineConfig } from "stepwell";

export default defineConfig({
  profiles: {
    planner: {
      instructions: "You know nothing of venues or food yourself. Ask your specialists, then sum up what they said.",
      subagents: ["venues", "catering"],
      limits: { turns: 6 },
    },
    venues: {
      description: "Rooms, seating and access.",
      instructions: "You advise on venues. Answer in three sentences at most.",
    },
    catering: {
      description: "Food, drink and quantities.",
      instructions: "You advise on catering. Answer in three sentences at most.",
    },
  },
});

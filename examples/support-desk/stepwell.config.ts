import { defineConfig } from "stepwell";

export default defineConfig({
  profiles: {
    support: {
      instructions:
        "You answer the customers of a shop. Look an order up before you refund it. Hand over when they ask for a person, or you cannot help.",
    },
  },
});

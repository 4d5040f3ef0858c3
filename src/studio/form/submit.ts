/** Sending a form, with its problems shown in place. */
import { useEffect, useState } from "preact/hooks";
import { finish, type Problems, problemsOf, type Schema } from "./schema.js";

interface Checked {
  problems: Problems;
  /** Gives false where the fields now say what is wrong. Any other refusal is thrown. */
  send(schema: Schema, value: unknown, deliver: (value: unknown) => Promise<unknown>): Promise<boolean>;
  show(problems: Problems): void;
}

export function useChecked(): Checked {
  const [problems, show] = useState<Problems>({});
  useEffect(() => {
    const field = document.querySelector(".problem")?.closest(".field");
    field?.querySelector<HTMLElement>("input, textarea, select, button")?.focus();
  }, [problems]);
  const send: Checked["send"] = async (schema, value, deliver) => {
    const found: Problems = Object.create(null);
    const finished = finish(schema, schema, value, "", found);
    show(found);
    if (Object.keys(found).length > 0) return false;
    try {
      await deliver(finished);
      return true;
    } catch (error) {
      const refused = problemsOf(error);
      show(refused);
      await new Promise((resolve) => setTimeout(resolve));
      // A complaint about something that has no field must still be seen.
      const count = Object.keys(refused).length;
      if (count > 0 && document.querySelectorAll(".problem").length >= count) return false;
      throw error;
    }
  };
  return { problems, send, show };
}

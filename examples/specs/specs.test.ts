import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { stepwell } from "../../test/cli/support.js";
import { tempDir } from "../../test/support/files.js";

function copy() {
  const cwd = tempDir();
  cpSync(import.meta.dirname, cwd, { recursive: true });
  return async (...args) => (await stepwell([...args, "--json"], { cwd })).json;
}

test("support-ticket gives a summary without the address", async () => {
  const { output } = await copy()("run", "support-ticket.jsonc", "--input", "@support-ticket.input.json");
  expect(output).toMatchObject({ verified: true, result: { priority: "normal" } });
  expect(output.result.summary).toContain("Write to [EMAIL_1] when the invoice export works again.");
});

test("parcel converts, waits for a person, and goes on in a later command", async () => {
  const command = copy();
  const { reviews } = await command("run", "parcel.yaml", "--input", '{"pounds": 12, "inches": 30}');
  const { output } = await command("answer", reviews[0].review_id, '"courier"');
  expect(output.result).toEqual({ kg: 5.44310844, cm: 76.2, carrier: "courier" });
});

test("reply runs under --mock", async () => {
  const { output } = await copy()("run", "reply.yaml", "--mock", "--input", '{"message": "My order is late."}');
  expect(output.result.complaint).toBe(true);
});

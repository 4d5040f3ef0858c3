import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { testEngine } from "stepwell/testing";
import { expect, onTestFinished, test } from "vitest";
import { stepwell } from "../../test/cli/support.js";
import { tempDir } from "../../test/support/files.js";
import { modelServer } from "../../test/support/model-server.js";
import config from "./stepwell.config.js";
import supportDesk from "./support-desk.js";

const HOUR = 3_600_000;
const calling = (name, input) => ({ toolCalls: [{ name, input }] });
const saying = (reply, handOver = false) => ({ json: { reply, handOver } });

const REFUNDING = [
  calling("find_order", { order: "A-17" }),
  calling("refund", { order: "A-17", amount: 40 }),
  saying("I have refunded 40."),
];

test("a ticket lasts for days, through a handover, a restart with new instructions, and a person who never comes", async () => {
  const server = await modelServer([
    ...REFUNDING,
    saying("One moment.", true),
    saying("You are welcome."),
    saying("I will ask.", true),
  ]);
  const [sent, refunds] = [[], []];
  const engine = await testEngine({
    ...config,
    model: server.model,
    mock: false,
    steps: { send: ({ input }) => void sent.push(input) },
    tools: { refund: (payment) => void refunds.push(payment) },
  });
  onTestFinished(() => engine.close());
  const rest = () => engine.wait("ticket", { until: "rest" });
  const write = async (messageId, text) => {
    await engine.signal("ticket", "message", text, { messageId, orStart: { workflow: supportDesk } });
    return rest();
  };

  await write("m1", "My kettle, order A-17, came broken.");
  await write("m1", "My kettle, order A-17, came broken.");
  engine.skip(48 * HOUR);
  const [handover] = (await write("m2", "I want a person.")).reviews;
  await engine.restart({ profiles: { support: { instructions: "Be brief." } } });
  await write("m3", "Thank you.");
  await engine.answer(handover.id, "This is Bo. Keep the kettle.");
  await rest();
  expect(server.requests[4].body.messages.map(({ role }) => role).join(" ")).toBe(
    "system user assistant tool assistant tool assistant user assistant user",
  );
  expect(server.requests[4].text).toMatch(
    /^Be brief.*came broken.*Kettle.*refunded 40.*a person.*This is Bo.*Thank you/s,
  );

  engine.skip(72 * HOUR);
  const [unanswered] = (await write("m4", "Can Bo call me?")).reviews;
  expect((await engine.wait("ticket", { until: "end" })).output).toEqual({ messages: 4 });
  expect((await engine.review(unanswered.id)).status).toBe("withdrawn");
  expect(sent).toEqual([
    "I have refunded 40.",
    "One moment.",
    "This is Bo. Keep the kettle.",
    "You are welcome.",
    "I will ask.",
    expect.stringContaining("Nobody is free"),
  ]);
  expect([refunds, server.requests.length]).toEqual([[{ order: "A-17", amount: 40 }], 6]);
});

test("the commands of the README refund once, and pass on what the person says", async () => {
  const { env } = await modelServer([...REFUNDING, saying("One moment.", true)]);
  const cwd = tempDir();
  for (const name of ["support-desk.ts", "stepwell.config.ts"])
    cpSync(join(import.meta.dirname, name), join(cwd, name));
  const run = async (...args) => {
    const result = await stepwell(args, { cwd, env });
    expect(result).toMatchObject({ code: 0 });
    return result.stdout;
  };
  for (const [id, text] of [
    ["m1", "My kettle, order A-17, came broken."],
    ["m2", "I want to talk to a person."],
  ])
    await run("signal", "ticket-1", "message", `"${text}"`, "--or-start", "support-desk.ts", "--message-id", id);
  await run("answer", "ticket-1", "--text", "This is Bo.");
  expect(await run("show", "ticket-1")).toMatch(/answer:1.*find_order.*refund.*answer:2.*handover/s);
  const linesOf = (file) =>
    readFileSync(join(cwd, file), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  expect(linesOf("sent.jsonl").map(({ text }) => text)).toEqual(["I have refunded 40.", "One moment.", "This is Bo."]);
  expect(linesOf("refunds.jsonl")).toEqual([{ order: "A-17", amount: 40 }]);
});

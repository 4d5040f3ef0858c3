/** Has a model work out the values that follow from a person's answers. */
import type { Engine } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import { agent } from "../../sdk/agent.js";
import { defineWorkflow } from "../../sdk/workflow.js";
import { digest } from "../../values/ids.js";
import type { Setup, SetupPlan } from "./plan.js";

const PROMPT = `A person has answered a workspace's setup questionnaire. Give a value for each placeholder that is still unfilled.
Follow what the questionnaire says about deriving it, and make it fit the line in which it stands.
Use only what the answers say or plainly imply. Where they do not settle a value, give an empty string: never invent a fact.`;

interface Request {
  questionnaire: string;
  answers: { question: string; answer: string }[];
  unfilled: SetupPlan["unfilled"];
}

const deriving = defineWorkflow("stepwell.setup", {}, (input: Request) => {
  const names = input.unfilled.map(({ name }) => name);
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  const returns = { type: "object", properties, required: names, additionalProperties: false };
  return agent("derive", { prompt: PROMPT, input, returns });
});

/** The same answers give the same run, so the values that a preview showed are the ones that get written. */
export async function deriveValues(
  engine: Engine,
  setup: Setup,
  plan: SetupPlan,
  signal?: AbortSignal,
): Promise<Record<string, string>> {
  const answers = plan.replies.map(({ question, text }) => ({
    question: `${question.id}: ${question.text}`,
    answer: text,
  }));
  const request: Request = { questionnaire: setup.questionnaire, answers, unfilled: plan.unfilled };
  const options = { id: `setup-${digest(JSON.stringify(request))}`, context: { aboutWorkspace: setup.boundary.dir } };
  const { id, status } = await engine.start(deriving, request, options);
  if (status === "failed") await engine.resume(id);
  const run = await engine.wait(deriving, id, { signal });
  if (run.status !== "completed") {
    const why = run.error?.message ?? `its run is ${run.status}.`;
    throw new StepwellError(
      run.error?.code ?? "not_derived",
      `Nothing was changed, because the model derived no values: ${why} To go on without them, add --no-derive.`,
    );
  }
  return Object.fromEntries(
    Object.entries(run.output as Record<string, string>).filter(([, value]) => value.trim() !== ""),
  );
}

/** The guard of `privacy_mask`: masks what goes to a model, and keeps personal data from tools that may not have it. */
import type { Task } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import type { ModelReply, ModelRequest } from "../../models/contract.js";
import { toText } from "../../values/text.js";
import { type Guard, type ModelUse, runsHere } from "../guard.js";
import { MASK, type PolicySet } from "../policies/set.js";
import type { MaskedCall } from "./masked-call.js";
import type { Masker } from "./masker.js";

export function maskGuard(set: PolicySet, masker: Masker): Guard {
  return {
    async maskRequest(task, model, request) {
      const call = await masker.mask(model, request, task.signal);
      noteMasked(task, call.request);
      return {
        request: call.request,
        stream: (next) => call.stream(next),
        restore: (value) => call.restore(value),
        restoreReply(reply) {
          // An agent's tools pass the door later. The AI SDK, whose requests have `settings`, calls its own without it.
          if (request.settings) withholdFromTools(set, call, reply);
          return call.restoreReply(reply);
        },
      };
    },
    beforeModel: (_task, use) => refuseFiles(set, use),
    async checkArguments(task, use) {
      const { tool, args } = use;
      if (set.mayHavePersonalData(tool) || (tool.staysInside && runsHere(use))) return;
      const types = await masker.typesIn(args, task.signal);
      if (types.length > 0) throw withheld(tool.name, types, 'tag it "pii_safe"');
    },
  };
}

/** So that a person can see what the detector missed. As with the step's `prompt`, it is only what the first call adds. */
function noteMasked(task: Task, { messages }: ModelRequest): void {
  const last = messages.at(-1);
  if (task.notes.masked !== undefined || !last || last.role === "assistant") return;
  task.note({
    masked: last.role === "user" ? last.text : last.results.map(({ output }) => toText(output)).join("\n\n"),
  });
}

function withholdFromTools(set: PolicySet, call: MaskedCall, { toolCalls }: ModelReply): void {
  for (const { name, input, problem } of toolCalls) {
    const { tags } = call.request.tools?.find((tool) => tool.name === name)?.providerData?.stepwell ?? {};
    const types = call.typesIn([input, problem]);
    if (types.length > 0 && !set.mayHavePersonalData({ name, tags: Array.isArray(tags) ? tags : [] }))
      throw withheld(name, types, 'give it providerOptions: { stepwell: { tags: ["pii_safe"] } }');
  }
}

function refuseFiles(set: PolicySet, { model: { id }, unmasked: { messages } }: ModelUse): void {
  const [file] = messages.flatMap((message) => (message.role === "user" && message.files) || []);
  if (!file || set.isVouched(MASK, `model:${id}`)) return;
  const message =
    `${MASK} refuses ${file.name ?? `a file of the type ${file.mediaType}`}, since it cannot mask an image. Give the model text instead, ` +
    `or let it see images as they are: vouch: { ${MASK}: ["model:${id}"] }`;
  throw new StepwellError("policy_violation", message, { retryable: false });
}

/** It is no refusal, so an agent's model is told of it, and can do without the tool or without the data. */
function withheld(tool: string, types: string[], fix: string): StepwellError {
  const message =
    `${MASK} did not call the tool "${tool}": its arguments hold personal data (${types.join(", ")}). ` +
    `Call it without any, or if it may be given such data, ${fix}.`;
  return new StepwellError("policy_violation", message, { retryable: false, details: { types } });
}

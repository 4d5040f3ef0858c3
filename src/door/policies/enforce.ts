/** The guard that holds a run to its policies. */
import type { Task } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import type { Message, ModelRequest } from "../../models/contract.js";
import type { Guard, ModelUse } from "../guard.js";
import { maskedStream } from "./mask.js";
import { type Leaving, refusePersonalData, subjectOf } from "./personal-data.js";
import { isPrivate, type PolicySet, PRIVACY } from "./set.js";

export function policyGuard(set: PolicySet, names: readonly string[]): Guard {
  const isStrict = names.includes(PRIVACY);
  const finder = set.finder();
  const judge = async (task: Task, call: Leaving, objections: string[], use?: ModelUse): Promise<void> => {
    if (objections.length > 0) throw violation(objections.join("\n"));
    // It judges what `privacy_mask` was given, so that adding that policy never lets more through.
    const raw = use ? { ...call, content: sentIn(use.unmasked) } : call;
    if (isStrict && !call.tags.includes("pii_safe"))
      await refusePersonalData(finder, raw, task.signal, use && { request: use.unmasked, locate: use.locate });
    for (const name of names) {
      const reason = await set.own(name)?.({
        ...call,
        runId: task.run.id,
        workflow: task.run.workflow,
        step: task.step,
      });
      if (reason === undefined) continue;
      if (typeof reason === "string") throw violation(`${name} refuses ${subjectOf(call)}: ${reason}`);
      throw violation(`The policy ${name} gave ${String(reason)}. It must give a reason to refuse, or nothing.`);
    }
  };
  return {
    beforeModel(task, use) {
      const { model, request } = use;
      const objections = set.modelObjections(names, model);
      if (isStrict && request.messages.some((message) => message.role === "user" && message.files?.length))
        objections.push(`${PRIVACY} refuses images, which it cannot scan. Give the model their text instead.`);
      return judge(task, { kind: "model", name: model.id, content: sentIn(request), tags: [] }, objections, use);
    },
    beforeTool: (task, { tool, args }) =>
      judge(task, { kind: "tool", name: tool.name, content: args, tags: tool.tags }, set.objections(names, tool)),
    beforeCommand(task, given) {
      const { command, env, input } = given;
      const content = { command, env, input: input instanceof Uint8Array ? Buffer.from(input).toString() : input };
      const call = { kind: "command", name: [command].flat().join(" "), content, tags: [] } as const;
      return judge(task, call, set.commandObjections(names, given));
    },
    ...(isStrict && { stream: (emit) => maskedStream(set.redactor(), emit) }),
    ...(isPrivate(names) && { mask: (text) => set.redactor().redact(text).value }),
  };
}

/**
 * Without ids and signatures, and without the reasoning in an agent's loop: those come from the model and go back to it.
 * A request with `settings` was put together by the workflow's code, which can put anything in a reasoning part.
 */
function sentIn({ system, messages, input, schema, tools, settings }: ModelRequest): unknown {
  const contentOf = (message: Message): unknown => {
    if (message.role === "user") return message.text;
    if (message.role === "tool") return message.results.map(({ output }) => output);
    return message.parts.flatMap((part) =>
      part.type === "tool-call" ? [part.input] : part.type === "text" || settings ? [part.text] : [],
    );
  };
  // Headers hold keys, and are not for the model to read.
  const given = settings && { settings: { ...settings, headers: undefined } };
  return { input, system, messages: messages.map(contentOf), schema, tools, ...given };
}

function violation(message: string): StepwellError {
  return new StepwellError("policy_violation", message, { retryable: false });
}

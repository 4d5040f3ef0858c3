/** The policies that a project knows, and what each can tell about a tool, a model or a command before it is called. */

import { StepwellError } from "../../errors.js";
import type { Model } from "../../models/contract.js";
import { Finder } from "../../pii/finder.js";
import { Redactor } from "../../pii/redact.js";
import { badSetting, insistOn, isTexts } from "../../system/rules.js";
import { nearestOrAll } from "../../system/suggest.js";
import type { Tool } from "../../tools/contract.js";
import { isElsewhere } from "../../tools/elsewhere.js";
import { checkOptions } from "../../values/options.js";
import type { Command } from "../guard.js";
import { covers } from "../tokens/grant.js";
import type { Policy, PolicySettings } from "./settings.js";

export const PRIVACY = "privacy_strict";
export const MASK = "privacy_mask";
export const AUDIT = "audit_full";
const SCHEMA = "schema_strict";
const OFFLINE = "offline_capable";
const BUILT_IN = [PRIVACY, MASK, SCHEMA, OFFLINE, AUDIT];
const VOUCHABLE = [PRIVACY, MASK, SCHEMA, OFFLINE];

/** In a shell's text, anything else could start a second program. */
const PLAIN_WORDS = /^[\w ./:=@,+-]*$/;

/** By policy, what is wrong with the subject, if anything is. */
type Doubts = Record<string, string | false>;

/** Whether one of the policies keeps personal data from models. */
export function isPrivate(names: readonly string[]): boolean {
  return names.includes(PRIVACY) || names.includes(MASK);
}

export class PolicySet {
  readonly #settings: PolicySettings;
  readonly #own: ReadonlyMap<string, Policy>;

  /** Throws `bad_settings`. */
  constructor(settings: PolicySettings = {}) {
    this.#settings = settings;
    this.#own = new Map(Object.entries(settings.customPolicies ?? {}));
    this.#check();
  }

  /** A message for each name that is no policy. */
  unknown(names: readonly string[]): string[] {
    const known = [...BUILT_IN, ...this.#own.keys()];
    const advice = (name: string): string => nearestOrAll(name, known);
    return names.filter((name) => !known.includes(name)).map((name) => `There is no policy "${name}".${advice(name)}`);
  }

  own(name: string): Policy | undefined {
    return this.#own.get(name);
  }

  redactor(): Redactor {
    return new Redactor(this.#settings.pii);
  }

  finder(): Finder {
    return new Finder(this.#settings.pii);
  }

  /** `subject` is as the setting `vouch` writes it, such as `model:ID`. */
  isVouched(policy: string, subject: string): boolean {
    return covers(this.#settings.vouch?.[policy] ?? [], subject);
  }

  /** Under `privacy_mask`. */
  mayHavePersonalData({ name, tags }: { name: string; tags: readonly unknown[] }): boolean {
    return tags.includes("pii_safe") || this.isVouched(MASK, `tool:${name}`);
  }

  /** Why the tool can never run under these policies. */
  objections(names: readonly string[], tool: Tool): string[] {
    const { name, tags, output } = tool;
    const what = `the tool "${name}"`;
    if (isElsewhere(tool)) {
      const doubt = `${what}, since only a node has it and a node's tags and schemas are not trusted. List it under tools in the settings here too`;
      return this.#unvouched(names, `tool:${name}`, { [PRIVACY]: doubt, [SCHEMA]: doubt, [OFFLINE]: doubt });
    }
    return this.#unvouched(names, `tool:${name}`, {
      [PRIVACY]: tags.length === 0 && `${what}, which has no tags to say what it does with data`,
      [SCHEMA]: output === undefined && `${what}, which has no output schema`,
      [OFFLINE]: tags.includes("network")
        ? `${what}, which needs the internet`
        : !tags.includes("offline") && `${what}, which is not tagged "offline"`,
    });
  }

  modelObjections(
    names: readonly string[],
    { id, kind, needsInternet }: Pick<Model, "id" | "kind" | "needsInternet">,
  ): string[] {
    const asCli = kind === "cli" && `the agent CLI ${id}, which reads and sends what it likes`;
    return this.#unvouched(names, `model:${id}`, {
      [PRIVACY]: asCli,
      [MASK]: asCli,
      [OFFLINE]: asCli || (needsInternet && `the model ${id}, which needs the internet`),
    });
  }

  commandObjections(names: readonly string[], { command }: Command): string[] {
    const isOpen = typeof command === "string" && !PLAIN_WORDS.test(command);
    const words = typeof command === "string" ? command.trim().split(/ +/) : command;
    const subject = `command:${isOpen ? command : words[0]}`;
    const begins = (entry: string): boolean =>
      !isOpen && entry.split(/ +/).every((word, index) => word === (index === 0 ? subject : words[index]));
    const doubt = "a command, which reads and sends what it likes";
    const isIt = (entry: string): boolean => entry === "command:*" || entry === subject || begins(entry);
    return this.#unvouched(names, subject, { [PRIVACY]: doubt, [MASK]: doubt, [OFFLINE]: doubt }, isIt);
  }

  #unvouched(
    names: readonly string[],
    subject: string,
    doubts: Doubts,
    isIt = (entry: string) => covers([entry], subject),
  ): string[] {
    return Object.entries(doubts)
      .filter(([policy, doubt]) => doubt && names.includes(policy) && !this.#settings.vouch?.[policy]?.some(isIt))
      .map(([policy, doubt]) => {
        const entry = JSON.stringify(subject.length > 120 ? "command:THE WHOLE TEXT" : subject);
        return `${policy} refuses ${doubt}. If you know better, say so in the settings: vouch: { ${policy}: [${entry}] }`;
      });
  }

  #check(): void {
    const { policies = [], vouch = {}, pii = {} } = this.#settings;
    for (const [name, policy] of this.#own) {
      insistOn(typeof policy === "function", `customPolicies.${name}`, "it must be a function of the call.");
      insistOn(!BUILT_IN.includes(name), `customPolicies.${name}`, "a built-in policy cannot be replaced.");
    }
    insistOn(isTexts(policies), "policies", "it must be a list of names. Your own go in customPolicies.");
    for (const message of this.unknown(policies))
      throw new StepwellError("unknown_policy", `The setting policies: ${message}`);
    for (const [policy, entries] of Object.entries(vouch)) {
      insistOn(VOUCHABLE.includes(policy), "vouch", `"${policy}" is not one of ${VOUCHABLE.join(", ")}.`);
      const fits = isTexts(entries) && entries.every((entry) => /^(?:tool|command|model):\S/.test(entry));
      insistOn(
        fits,
        `vouch.${policy}`,
        'it must be a list such as ["tool:lookup", "command:git", "model:cli/claude"].',
      );
    }
    checkOptions("pii", pii, ["patterns", "ignore", "detect"], badSetting);
    const isDetector = pii.detect === undefined || typeof pii.detect === "function";
    insistOn(isDetector, "pii.detect", "it must be a function from a text to its spans.");
    insistOn(isTexts(pii.ignore ?? []), "pii.ignore", "it must be a list of texts that are not empty.");
    if (pii.patterns !== undefined) this.redactor();
  }
}

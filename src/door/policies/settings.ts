/** The settings that policies and evidence read. */
import type { PiiSettings } from "../../pii/finder.js";

/** A call that is about to leave through the door. */
export interface PolicyCall {
  kind: "model" | "tool" | "command";
  /** The model's id, the tool's name, or the command as one line. */
  name: string;
  /** All that would be sent: a model's instructions and messages, a tool's arguments, a command with its input. */
  content: unknown;
  /** A tool's. */
  tags: readonly string[];
  runId: string;
  workflow: string;
  step: string;
}

/** Gives the reason to refuse the call, or nothing to let it pass. If it throws, the call is refused. */
export type Policy = (call: PolicyCall) => string | undefined | Promise<string | undefined>;

export interface PolicySettings {
  /** They hold for every run, beside the run's own. */
  policies?: readonly string[] | undefined;
  /** Your own, by the name that a workflow or `policies` gives. */
  customPolicies?: Readonly<Record<string, Policy>> | undefined;
  /** By policy, what it cannot judge and should let run: `tool:NAME`, `command:PROGRAM`, `model:ID`. */
  vouch?: Readonly<Record<string, readonly string[]>> | undefined;
  pii?: PiiSettings | undefined;
  /** A PEM file. By default `STEPWELL_SIGNING_KEY`, or else `.stepwell/signing.key`, made at its first use. */
  signingKey?: string | undefined;
  /** The default is `audit/audit.log` in the project. */
  auditLog?: string | undefined;
}

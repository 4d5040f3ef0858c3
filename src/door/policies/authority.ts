/** One engine's policies, keys and audit log. Nothing here touches a file or the database until it is used. */

import { join, resolve } from "node:path";
import type { Engine } from "../../engine/index.js";
import { StepwellError } from "../../errors.js";
import type { Env } from "../../system/programs.js";
import { Audit } from "../evidence/audit.js";
import type { AuditRecord } from "../evidence/chain.js";
import { Keys } from "../evidence/keys.js";
import { Signer } from "../evidence/signing.js";
import { PlaceholderTables } from "../masking/table.js";
import type { ProjectRules } from "./in-force.js";
import { PolicySet } from "./set.js";
import type { PolicySettings } from "./settings.js";

interface Project extends ProjectRules {
  readonly settings: PolicySettings & { onError?: ((error: unknown) => void) | undefined };
  readonly env: Env;
  readonly dir: string;
  readonly engine: Engine | undefined;
  readonly scrub: (text: string) => string;
}

export class Authority {
  readonly policies: PolicySet;
  readonly placeholders = new PlaceholderTables();
  readonly keys: Keys;
  readonly audit: Audit;

  constructor(
    readonly project: Project,
    private readonly stateFolder: (() => string) | undefined,
  ) {
    this.policies = new PolicySet(project.settings);
    this.keys = new Keys(
      () => this.engine.documents,
      () => this.#signer(),
    );
    const log = resolve(project.dir, project.settings.auditLog ?? "audit/audit.log");
    this.audit = new Audit(log, () => this.engine, this.keys, project.settings.onError);
  }

  get engine(): Engine {
    if (this.project.engine) return this.project.engine;
    throw new StepwellError("bad_usage", "Evidence needs an engine. Make one with open().", { retryable: false });
  }

  #signer(): Signer {
    const { settings, env, dir } = this.project;
    const given = settings.signingKey ?? env.STEPWELL_SIGNING_KEY;
    if (given) return Signer.fromFile(resolve(dir, given), { create: false });
    return this.stateFolder ? Signer.fromFile(join(this.stateFolder(), "signing.key"), { create: true }) : new Signer();
  }
}

export function authorityOf(services: unknown): Authority {
  return (services as { authority: Authority }).authority;
}

/** Adds a record that belongs to no run's journal, such as a planner's reasons. Personal data in it is always masked. */
export async function recordInAudit(engine: Engine, { type, trace_id, ...rest }: AuditRecord): Promise<void> {
  const { audit, policies } = authorityOf(engine.services);
  const redactor = policies.redactor();
  await redactor.consult(rest);
  return audit.append({
    timestamp: new Date().toISOString(),
    type,
    trace_id,
    ...redactor.redact(rest).value,
  });
}

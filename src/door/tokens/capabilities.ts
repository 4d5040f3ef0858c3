/** Capability tokens: JSON Web Tokens, signed with Ed25519, that name the tools which a run may call. */
import type { Engine } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import type { Credential } from "../../store/restores.js";
import { checkName, randomId } from "../../values/ids.js";
import { isLocal } from "../evidence/keys.js";
import { authorityOf } from "../policies/authority.js";
import { CAPABILITIES, type Grant, lapseOf } from "./grant.js";

export interface Capability extends Grant, Credential {
  name?: string | undefined;
}

export interface CapabilityOptions {
  /** Such as `tool:summarize` or `tool:*`. */
  scopes: readonly string[];
  /** From now. The default is a day. */
  expiresInMs?: number | undefined;
  /** A label for the list of tokens. */
  name?: string | undefined;
}

const AUDIENCE = "stepwell:capability";
const DAY_MS = 86_400_000;

/** The token is a secret. It is not stored, and cannot be had again. */
export async function createCapability(
  engine: Engine,
  options: CapabilityOptions,
): Promise<Capability & { token: string }> {
  const { scopes, expiresInMs = DAY_MS, name } = options;
  if (
    !Array.isArray(scopes) ||
    scopes.length === 0 ||
    !scopes.every((scope) => /^(?:[\w.:/-]{1,200}\*?|\*)$/.test(scope))
  )
    throw new StepwellError(
      "bad_usage",
      'A capability token needs one or more scopes, such as "tool:summarize" or "tool:*".',
    );
  if (!(expiresInMs > 0 && expiresInMs <= 3660 * DAY_MS))
    throw new StepwellError("bad_usage", "A capability token must expire after now, and within ten years.");
  if (name !== undefined) checkName("A token's name", name);
  const capability = { id: randomId(), name, scopes, expiresAt: Math.ceil((Date.now() + expiresInMs) / 1000) * 1000 };
  const [{ SignJWT }, signer] = await Promise.all([import("jose"), authorityOf(engine.services).keys.own()]);
  const token = await new SignJWT({ scope: scopes.join(" "), jti: capability.id, exp: capability.expiresAt / 1000 })
    .setProtectedHeader({ alg: "EdDSA", kid: signer.id })
    .setAudience(AUDIENCE)
    .sign(signer.privateKey);
  await engine.documents.put(CAPABILITIES, capability.id, capability);
  return { ...capability, token };
}

/** Gives what goes in a run's context as `grant`. Throws `bad_token` for one that is forged, expired or revoked. */
export async function verifyCapability(engine: Engine, token: string): Promise<Grant> {
  const { jwtVerify } = await import("jose");
  const refuse = (problem: string): StepwellError =>
    new StepwellError("bad_token", `The capability token ${problem}. "stepwell token --tools NAMES" makes one.`);
  const forged = "is not one that was signed for this database";
  const keyFor = async ({ kid }: { kid?: string }) => {
    const known = await authorityOf(engine.services).keys.find(kid);
    if (known && isLocal(known.holder)) return known.key;
    throw refuse(forged);
  };
  const rules = { algorithms: ["EdDSA"], audience: AUDIENCE, requiredClaims: ["jti", "exp", "scope"] };
  const { payload } = await jwtVerify(token, keyFor, rules).catch((error) => {
    if (!/^ERR_J(?:W|OSE)/.test(codeOf(error) ?? "")) throw error;
    throw refuse(codeOf(error) === "ERR_JWT_EXPIRED" ? "has expired" : forged);
  });
  const grant = {
    id: String(payload.jti),
    scopes: String(payload.scope).split(" "),
    expiresAt: Number(payload.exp) * 1000,
  };
  const lapse = await lapseOf(engine.documents, grant);
  if (lapse) throw refuse(lapse);
  return grant;
}

/** Those that have not expired. */
export async function listCapabilities(engine: Engine): Promise<Capability[]> {
  const all = await engine.documents.list<Capability>(CAPABILITIES, { limit: 1_000_000 });
  return all.map(({ data }) => data).filter(({ expiresAt }) => expiresAt > Date.now());
}

/** Runs that hold it stop at their next call. False if there is no such token. */
export function revokeCapability(engine: Engine, id: string): Promise<boolean> {
  return engine.documents.delete(CAPABILITIES, id);
}

/** Named access tokens. Only a hash of each is stored, so a copy of the database lets nobody in. */

import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { ROLES, type Role } from "../api/roles.js";
import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import { CREDENTIALS, type Credential, UNTIL_CONFIRMED } from "../store/restores.js";
import { checkName, derivedId } from "../values/ids.js";
import { isAddress, isName } from "../values/review-terms.js";

/** Who is making a request. The name is recorded with whatever they answer or change. */
export interface Caller {
  name: string;
  roles: readonly Role[];
  /** Reviews that are assigned to one of these are theirs too. */
  groups?: readonly string[] | undefined;
}

export interface Token extends Caller, Credential {
  /** Where its holder is told of their reviews. */
  email?: string | undefined;
  createdAt: number;
  expiresAt?: number | undefined;
}

/** The holder of the server's own token. */
export const OWNER: Caller = { name: "owner", roles: ["admin"] };

const MOST_GROUPS = 99;
const TOKENS = CREDENTIALS.access;
const SECRET = /^sw_([0-9a-z]{16})_[\w-]{43}$/;

export function holds({ roles }: Caller, role: Role): boolean {
  return roles.includes(role) || roles.includes("admin") || (role === "read" && roles.some((one) => one !== "answer"));
}

export function areGroups(value: unknown): boolean {
  return Array.isArray(value) && value.length <= MOST_GROUPS && value.every(isName);
}

/** Gives the secret, which cannot be had again. */
export async function createToken(
  engine: Engine,
  { name, roles, groups, email, expiresAt }: Omit<Token, "createdAt" | "isOff">,
): Promise<string> {
  checkName("A token's name", name);
  if (name.trim().toLowerCase() === OWNER.name)
    throw new StepwellError("bad_usage", `"${OWNER.name}" stands for the server's own token. Choose another name.`);
  if (roles.length === 0 || roles.some((role) => !ROLES.includes(role)))
    throw new StepwellError(
      "bad_usage",
      `A token's role must be one of ${ROLES.join(", ")}, not "${roles.join(",")}".`,
    );
  if (groups !== undefined && !areGroups(groups))
    throw new StepwellError("bad_usage", `A token's groups must be a list of up to ${MOST_GROUPS} names.`);
  if (email !== undefined && !isAddress(email))
    throw new StepwellError("bad_usage", `"${email}" is not one mail address, such as ann@example.com.`);
  const id = derivedId(name);
  const secret = `sw_${id}_${randomSecret()}`;
  const data = {
    name,
    roles: [...new Set(roles)],
    groups,
    email,
    createdAt: Date.now(),
    expiresAt,
    hash: hash("sha256", secret),
  };
  if (await engine.documents.put(TOKENS, id, data, { ifVersion: 0 })) return secret;
  throw new StepwellError("conflict", `There is already a token named "${name}". Revoke it, or choose another name.`);
}

export async function listTokens(engine: Engine): Promise<Token[]> {
  const stored = await engine.documents.list<Token>(TOKENS, { limit: 1_000_000 });
  return stored
    .map(({ data: { name, roles, groups, email, createdAt, expiresAt, isOff } }) => ({
      name,
      roles,
      groups,
      email,
      createdAt,
      expiresAt,
      ...(isOff && { isOff }),
    }))
    .sort((one, other) => one.createdAt - other.createdAt);
}

export async function revokeToken(engine: Engine, name: string): Promise<void> {
  if (!(await engine.documents.delete(TOKENS, derivedId(name))))
    throw new StepwellError("not_found", `There is no token named "${name}".`);
}

/** Knows the server's own token, if there is one, and the named tokens that are in force at the time of each request. */
export function bearerTokens(engine: Engine, own?: string): (request: Request) => Promise<Caller | undefined> {
  const ownHash = own ? hash("sha256", own) : undefined;
  return async (request) => {
    const secret = /^bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
    if (secret === undefined) return undefined;
    const given = Buffer.from(hash("sha256", secret));
    if (ownHash && timingSafeEqual(given, Buffer.from(ownHash))) return OWNER;
    const id = SECRET.exec(secret)?.[1];
    const token = id && (await engine.documents.get<Token & { hash: string }>(TOKENS, id))?.data;
    if (!token || !timingSafeEqual(given, Buffer.from(token.hash))) return undefined;
    if (token.isOff) throw new StepwellError("unauthorized", `The token of ${token.name} ${UNTIL_CONFIRMED}.`);
    return Date.now() < (token.expiresAt ?? Number.POSITIVE_INFINITY)
      ? { name: token.name, roles: token.roles, groups: token.groups }
      : undefined;
  };
}

export function randomSecret(): string {
  return randomBytes(32).toString("base64url");
}

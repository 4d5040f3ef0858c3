/** Which nodes are enrolled, and which of them are up. */
import { randomBytes } from "node:crypto";
import { isSigned, keyId, keyObject, sha256 } from "../door/evidence/signing.js";
import { authorityOf } from "../door/policies/authority.js";
import type { Engine } from "../engine/index.js";
import { StepwellError } from "../errors.js";
import type { Documents } from "../store/documents.js";
import { CREDENTIALS, type Credential, UNTIL_CONFIRMED } from "../store/restores.js";
import { dateAt } from "../values/time.js";
import { ENROLMENT_TOKEN, holderOf, NODE_NAME, type Operation, requestText, type Take } from "./protocol.js";

export interface NodeRecord extends Credential {
  /** Until it has enrolled: the hash of its one-time token. */
  invitation?: { hash: string; expiresAt: number };
  publicKey?: string;
  presence?: Omit<Take, "running" | "wait"> & { seenAt: number };
}

export const NODES = CREDENTIALS.node;
/** How far a node's clock may be from a server's. */
export const SKEW_MS = 300_000;

/** The token is a secret. It enrols one node, once, under this name. */
export async function inviteNode(
  engine: Engine,
  name: string,
  expiresInMs = 3_600_000,
): Promise<{ token: string; expiresAt: number }> {
  if (!NODE_NAME.test(name))
    throw new StepwellError("bad_usage", 'A node\'s name must be 1 to 63 letters, digits, _ or -, and not "local".');
  const [token, expiresAt] = [`swn.${name}.${randomBytes(32).toString("base64url")}`, Date.now() + expiresInMs];
  const known = await engine.documents.get<NodeRecord>(NODES, name);
  const record: NodeRecord = { invitation: { hash: sha256(token), expiresAt } };
  if (!known?.data.publicKey && (await engine.documents.put(NODES, name, record, { ifVersion: known?.version ?? 0 })))
    return { token, expiresAt };
  throw new StepwellError(
    "conflict",
    `The node "${name}" is enrolled already. To replace it: stepwell token --revoke ${name}`,
  );
}

/** Doing it again with the same key changes nothing, so a node may repeat a request whose reply was lost. */
export async function enrolNode(engine: Engine, token: string, publicKey: string): Promise<string> {
  const name = ENROLMENT_TOKEN.exec(token)?.[1] ?? "";
  const known = await engine.documents.get<NodeRecord>(NODES, name);
  if (known?.data.publicKey === publicKey) return name;
  const invitation = known?.data.invitation;
  const refusal = unauthorized(
    'That enrolment token is wrong, used or expired. "stepwell token --node NAME" makes one.',
  );
  if (!known || invitation?.hash !== sha256(token) || Date.now() >= invitation.expiresAt) throw refusal;
  if (known.data.isOff) throw off(name);
  const { keys } = authorityOf(engine.services);
  await keys.add(keyId(publicKey), { publicKey, holder: holderOf(name) });
  if ((await keys.find(keyId(publicKey)))?.holder !== holderOf(name))
    throw unauthorized("That key is another's. A node needs its own.");
  if (!(await engine.documents.put(NODES, name, { publicKey }, { ifVersion: known.version }))) throw refusal;
  return name;
}

/** Gives the name of the enrolled node that signed this request. */
export async function identifyNode(
  documents: Documents,
  operation: Operation,
  authorization: string,
  body: unknown,
): Promise<string> {
  const [, name = "", at = "", signature] = authorization.split(" ");
  const { publicKey, isOff } = (await documents.get<NodeRecord>(NODES, name))?.data ?? {};
  if (!publicKey || !isSigned(keyObject(publicKey), "request", requestText(operation, name, at, body), signature))
    throw notEnrolled();
  if (isOff) throw off(name);
  if (Math.abs(Date.now() - Number(at)) <= SKEW_MS) return name;
  throw unauthorized("The request is over five minutes old, or the node's clock is wrong. Set its clock.");
}

export function notEnrolled(): StepwellError {
  return unauthorized(
    'This node is not enrolled here, or has been revoked. "stepwell token --node NAME" makes a token to enrol it.',
  );
}

/** What it signed before still verifies. The calls that it holds fail over. */
export async function revokeNode(engine: Engine, name: string): Promise<void> {
  if (!(await engine.documents.delete(NODES, name)))
    throw new StepwellError("not_found", `There is no node "${name}".`);
}

export function isUp({ presence, isOff }: NodeRecord): boolean {
  return !isOff && presence !== undefined && Date.now() < presence.seenAt + presence.lease_ms;
}

export async function allNodes(documents: Documents): Promise<Map<string, NodeRecord>> {
  return new Map((await documents.list<NodeRecord>(NODES, { limit: 100_000 })).map(({ id, data }) => [id, data]));
}

/** As the API shows them. */
export async function listNodes(engine: Engine) {
  return [...(await allNodes(engine.documents))].map(([name, node]) => ({
    node_id: name,
    status: node.invitation ? ("invited" as const) : isUp(node) ? ("up" as const) : ("down" as const),
    tools: node.presence?.tools.map((tool) => tool.name) ?? [],
    public_key: node.publicKey,
    last_seen_at: node.presence && new Date(node.presence.seenAt).toISOString(),
    off: node.isOff,
    expires_at: node.invitation && dateAt(node.invitation.expiresAt).toISOString(),
  }));
}

/** A node takes this for a server that is away, and tries again until it is let in. */
function off(name: string): StepwellError {
  return new StepwellError("unconfirmed", `The node "${name}" ${UNTIL_CONFIRMED}.`);
}

function unauthorized(message: string): StepwellError {
  return new StepwellError("unauthorized", message);
}

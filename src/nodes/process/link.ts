/** A node's line to its servers. It only ever dials out, and moves on to the next server when one does not answer. */
import { setTimeout as pause } from "node:timers/promises";
import { messageOf, StepwellError } from "../../errors.js";
import { outboundFetch } from "../../system/network.js";
import { type Operation, signRequest } from "../protocol.js";
import type { Identity } from "./identity.js";

export type Log = (type: string, fields?: Record<string, unknown>) => void;

export interface Asking {
  signal: AbortSignal;
  /** For each try. */
  timeoutMs?: number | undefined;
}

const LONGEST_PAUSE_MS = 2000;

export class Link {
  readonly #servers: string[];
  #current = 0;
  readonly #silent = new Set<string>();

  constructor(
    servers: readonly string[],
    private readonly identity: Identity,
    private readonly log: Log,
  ) {
    // People also paste the API's address, or Studio's link.
    this.#servers = servers.map((server) => server.replace(/(?:\/v1(?:\/nodes)?)?\/*(?:#.*)?$/, ""));
  }

  async enrol(token: string, asking: Asking): Promise<void> {
    const body = { public_key: this.identity.signer.publicKey };
    await this.#persist(asking, (server, signal) => post(server, "enrol", `Node ${token}`, body, signal));
  }

  /** Tries until a server answers, with `body` made anew each time. Throws what a server refuses. Also gives that server's keys. */
  ask<Reply>(operation: Operation, body: () => unknown, asking: Asking): Promise<{ reply: Reply; keys: string[] }> {
    const { identity } = this;
    return this.#persist(asking, async (server, signal) => {
      const signed = <T>(what: Operation, sent: unknown): Promise<T> =>
        post(server, what, signRequest(identity.signer, what, identity.name, sent), sent, signal);
      if (!identity.keysOf(server)) identity.trust(server, (await signed<{ keys: string[] }>("keys", {})).keys);
      return { reply: await signed<Reply>(operation, body()), keys: identity.keysOf(server) ?? [] };
    });
  }

  async #persist<T>(
    { signal, timeoutMs = 30_000 }: Asking,
    send: (server: string, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    for (let failures = 1; ; failures++) {
      signal.throwIfAborted();
      const at = this.#current;
      const server = this.#servers[at] ?? "";
      try {
        const reply = await within(timeoutMs, signal, (either) => send(server, either));
        if (this.#silent.delete(server)) this.log("server_back", { server });
        return reply;
      } catch (error) {
        if (error instanceof StepwellError || signal.aborted) throw error;
        if (!this.#silent.has(server))
          this.log("server_lost", { server, message: messageOf((error as Error).cause ?? error) });
        this.#silent.add(server);
        this.#current = (at + 1) % this.#servers.length;
      }
      const rounds = failures / this.#servers.length;
      if (Number.isInteger(rounds))
        await pause(Math.min(50 * 2 ** rounds, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2), 0, { signal });
    }
  }
}

/** `AbortSignal.any` would keep a trace of every request on a signal that lives as long as the node. */
async function within<T>(ms: number, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const either = new AbortController();
  const abort = (): void => either.abort(new Error("It did not answer in time."));
  const timer = setTimeout(abort, ms);
  signal.addEventListener("abort", abort);
  try {
    return await work(either.signal);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

/** A refusal is a StepwellError. Any other error says that this server cannot be used just now. */
async function post<T>(
  server: string,
  operation: string,
  authorization: string,
  body: unknown,
  signal: AbortSignal,
): Promise<T> {
  const headers = { authorization, "content-type": "application/json" };
  const init = { method: "POST", headers, body: JSON.stringify(body), signal, redirect: "error" } as const;
  const response = await outboundFetch(`${server}/v1/nodes/${operation}`, init);
  const text = await response.text();
  if (response.ok) return JSON.parse(text);
  const { status } = response;
  if (status >= 500 || status === 408 || status === 429)
    throw new Error(`It answered with the status ${status}. ${refusalIn(text).message ?? ""}`.trim());
  const { code = "bad_server", message = `${server} answered with the status ${status}. Is it a Stepwell server?` } =
    refusalIn(text);
  throw new StepwellError(code, message);
}

function refusalIn(text: string): { code?: string; message?: string } {
  try {
    return JSON.parse(text).error ?? {};
  } catch {
    return {};
  }
}

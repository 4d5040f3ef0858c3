/** Requests and resuming event streams, with nothing but what a browser has. */
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { messageOf, StepwellError } from "../errors.js";

export interface ClientOptions {
  /** Such as `http://127.0.0.1:8787`, with the path at which the server is mounted, if any. */
  url: string;
  token?: string | undefined;
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

export interface Abortable {
  /** A request then throws the signal's reason, and a stream just ends. */
  signal?: AbortSignal | undefined;
}

export interface StreamOptions extends Abortable {
  /** The id of the last event that has been seen. */
  after?: string | undefined;
  /** How long to keep trying while the server cannot be reached. The default is a minute. */
  patienceMs?: number | undefined;
  /** A connection that is silent for this long, heartbeats included, is made anew. The default is 45 seconds. */
  silenceMs?: number | undefined;
  onConnection?: ((isUp: boolean) => void) | undefined;
}

export interface Sent extends Abortable {
  query?: object | undefined;
  body?: unknown;
  headers?: Record<string, string> | undefined;
}

export class Connection {
  constructor(private readonly options: ClientOptions) {}

  /** A refusal is thrown with its `code`, and with `status` and `problems` in `details`. */
  async json<Result>(method: string, path: string, sent: Sent = {}): Promise<Result> {
    const response = await this.#send(method, path, sent);
    return (await response.json().catch((cause) => {
      if (sent.signal?.aborted) throw cause;
      throw cause instanceof SyntaxError ? notOurs(response) : this.#unreachable(cause);
    })) as Result;
  }

  /** For a reply that may be too large to hold in memory. */
  async download(path: string, sent: Sent): Promise<ReadableStream<Uint8Array>> {
    const response = await this.#send("POST", path, sent);
    if (response.body && response.headers.get("content-type")?.startsWith("application/vnd.")) return response.body;
    throw notOurs(response);
  }

  /** Ends after a frame that says it is the last. Whenever the connection ends before that, it carries on from the last id. */
  async *stream<Data>(path: string, query: object, options: StreamOptions): AsyncGenerator<Data & { id?: string }> {
    const { signal, patienceMs = 60_000, silenceMs = 45_000, onConnection } = options;
    let { after } = options;
    let downSince: number | undefined;
    for (let pause = 50; !signal?.aborted; pause = Math.min(pause * 2, 3000)) {
      const attempt = new AbortController();
      const stop = (): void => attempt.abort();
      signal?.addEventListener("abort", stop);
      const unlessSilent = <T>(work: Promise<T>): Promise<T> => {
        const timer = setTimeout(stop, silenceMs);
        return work.finally(() => clearTimeout(timer));
      };
      try {
        const headers = after === undefined ? undefined : { "last-event-id": after };
        const response = await unlessSilent(this.#send("GET", path, { query, headers, signal: attempt.signal }));
        if (response.status === 204 || !response.body) return;
        if (!response.headers.get("content-type")?.startsWith("text/event-stream")) throw notOurs(response);
        [downSince, pause] = [undefined, 50];
        onConnection?.(true);
        for await (const { id, data } of framesOf(response.body, attempt.signal, unlessSilent)) {
          const frame = JSON.parse(data);
          after = id ?? after;
          yield id === undefined ? frame : { ...frame, id };
          if (frame.last || signal?.aborted) return;
        }
      } catch (error) {
        if (signal?.aborted) return;
        downSince ??= Date.now();
        if (error instanceof StepwellError && !error.retryable) throw error;
        if (Date.now() - downSince >= patienceMs)
          throw error instanceof StepwellError ? error : this.#unreachable(error);
      } finally {
        signal?.removeEventListener("abort", stop);
        stop();
      }
      if (signal?.aborted) return;
      onConnection?.(false);
      await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    }
  }

  async #send(method: string, path: string, { query = {}, body, headers, signal }: Sent): Promise<Response> {
    const { url, token, fetch: send = fetch } = this.options;
    const given = Object.entries(query).flatMap(([name, value]) =>
      [value]
        .flat()
        .filter((one) => one !== undefined)
        .map((one): [string, string] => [name, String(one instanceof Date ? one.toJSON() : one)]),
    );
    const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    const init = {
      method,
      signal,
      body: body === undefined ? undefined : JSON.stringify(body),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
    };
    const response = await send(url.replace(/\/+$/, "") + path + search, init).catch((cause) => {
      throw signal?.aborted ? cause : this.#unreachable(cause);
    });
    if (response.ok) return response;
    const { status } = response;
    const refusal = (await response.json().catch(() => undefined)) as { error?: Record<string, string> } | undefined;
    const { code, message, problems } = refusal?.error ?? {};
    if (!code || !message) throw notOurs(response);
    throw new StepwellError(code, message, { details: { status, problems }, retryable: status >= 500 });
  }

  #unreachable(cause: unknown): StepwellError {
    const reason = messageOf((cause instanceof Error && cause.cause) || cause);
    const message = `Cannot reach ${this.options.url}: ${reason}. Is "stepwell serve" running there?`;
    return new StepwellError("unreachable", message, { cause, retryable: true });
  }
}

function notOurs({ status }: Response): StepwellError {
  const message = `The reply, with status ${status}, is not Stepwell's. Check the URL, and any proxy on the way.`;
  return new StepwellError("bad_reply", message, { details: { status }, retryable: status >= 500 || status === 429 });
}

/** A frame that is cut off is dropped. */
async function* framesOf(
  body: ReadableStream<Uint8Array>,
  signal: AbortSignal,
  guard: <T>(work: Promise<T>) => Promise<T>,
): AsyncGenerator<EventSourceMessage> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  signal.addEventListener("abort", () => void reader.cancel().catch(() => {}));
  const frames: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (frame) => frames.push(frame) });
  for (let part = await guard(reader.read()); !part.done; part = await guard(reader.read())) {
    parser.feed(decoder.decode(part.value, { stream: true }));
    yield* frames.splice(0);
  }
}

/** Host and Origin checks, so that a web page cannot drive a server that its visitor can reach. */
import { isIP } from "node:net";
import { StepwellError } from "../errors.js";

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

interface OriginSettings {
  publicUrl?: string | undefined;
  allowedHosts?: readonly string[] | undefined;
  allowedOrigins?: readonly string[] | undefined;
}

export class Origins {
  readonly #hosts: Set<string>;
  readonly #origins: Set<string>;

  constructor({ publicUrl, allowedHosts = [], allowedOrigins = [] }: OriginSettings) {
    const own = publicUrl === undefined ? [] : [new URL(publicUrl)];
    this.#hosts = new Set([...allowedHosts.map(nameOf), ...own.map((url) => url.hostname)]);
    this.#origins = new Set([...allowedOrigins.map((text) => new URL(text)), ...own].map((url) => url.origin));
  }

  /** Throws for a stranger. Gives the origin if it is another site that the settings allow. */
  check(request: Request): string | undefined {
    const host = (request.headers.get("host") ?? new URL(request.url).host).toLowerCase();
    const name = nameOf(host);
    // A page can point its own name at this server, but it cannot take an address for its name.
    if (!isLoopback(name) && !isIP(name.replace(/^\[|\]$/g, "")) && !this.#hosts.has(name) && !this.#hosts.has("*"))
      throw new StepwellError(
        "bad_host",
        `This server does not answer to the name "${name}". Set server.publicUrl, or add the name to server.allowedHosts.`,
      );
    const origin = request.headers.get("origin");
    if (origin === null || origin === `http://${host}` || origin === `https://${host}`) return undefined;
    if (this.#origins.has(origin)) return origin;
    throw new StepwellError(
      "bad_origin",
      `Pages from ${origin} may not use this server. If they should, add that origin to server.allowedOrigins.`,
    );
  }
}

function nameOf(host: string): string {
  return host.toLowerCase().replace(/:\d*$/, "");
}

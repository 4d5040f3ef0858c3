/** The providers that have a name, where each one's server and key come from, and nothing that is slow to import. */

import { isIP } from "node:net";
import { StepwellError } from "../errors.js";
import type { Env } from "../system/programs.js";
import { ownValue } from "../values/plain.js";
import type { ModelOptions } from "./settings.js";

type Wire = "openai" | "anthropic" | "google" | "compatible";

interface Provider {
  wire: Wire;
  /** The first that is set wins. */
  keyVariables: readonly string[];
  urlVariable: string;
  url?: string;
  keyless?: boolean;
}

export const PROVIDERS: Readonly<Record<string, Provider>> = {
  openai: {
    wire: "openai",
    keyVariables: ["OPENAI_API_KEY"],
    urlVariable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
  },
  anthropic: {
    wire: "anthropic",
    keyVariables: ["ANTHROPIC_API_KEY"],
    urlVariable: "ANTHROPIC_BASE_URL",
    url: "https://api.anthropic.com/v1",
  },
  google: {
    wire: "google",
    keyVariables: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"],
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    url: "https://generativelanguage.googleapis.com/v1beta",
  },
  openrouter: {
    wire: "compatible",
    keyVariables: ["OPENROUTER_API_KEY"],
    urlVariable: "OPENROUTER_BASE_URL",
    url: "https://openrouter.ai/api/v1",
  },
  deepseek: {
    wire: "compatible",
    keyVariables: ["DEEPSEEK_API_KEY"],
    urlVariable: "DEEPSEEK_BASE_URL",
    url: "https://api.deepseek.com/v1",
  },
  ollama: {
    wire: "compatible",
    keyVariables: ["OLLAMA_API_KEY"],
    urlVariable: "OLLAMA_HOST",
    url: "http://127.0.0.1:11434/v1",
    keyless: true,
  },
  compatible: {
    wire: "compatible",
    keyVariables: ["STEPWELL_API_KEY"],
    urlVariable: "STEPWELL_BASE_URL",
    keyless: true,
  },
};

/** One model on one server. */
export interface Endpoint {
  provider: string;
  wire: Wire;
  model: string;
  url: string;
  apiKey: string | undefined;
  /** Whether calls stay on this machine or a private network. */
  local: boolean;
  /** Where the key and the address are set, for messages. */
  keySource: string;
  urlSource: string;
}

/** `details` holds what is known of the model all the same, for those who check before a run. */
export function unusable(message: string, details?: Record<string, unknown>): StepwellError {
  return new StepwellError("no_model", message, { retryable: false, details });
}

/** Gives nothing for a name that begins with no provider's. Throws where the key or the address is missing. */
export function endpointOf(id: string, options: ModelOptions, env: Env): Endpoint | undefined {
  const [, name = "", model = ""] = /^([^/]+)\/(.+)$/.exec(id) ?? [];
  const provider = ownValue(PROVIDERS, name);
  if (!provider) return undefined;
  const keyVariable = provider.keyVariables.find((variable) => env[variable]?.trim()) ?? provider.keyVariables[0] ?? "";
  const keySource = options.apiKey ? "apiKey in the settings" : keyVariable;
  const urlSource = options.baseUrl ? "baseUrl in the settings" : provider.urlVariable;
  const apiKey = (options.apiKey ?? env[keyVariable])?.trim() || undefined;
  const address = (options.baseUrl ?? env[provider.urlVariable])?.trim() || provider.url;
  if (!address) throw unusable(`${id} needs its server's address. Set ${urlSource}, as in http://127.0.0.1:8080/v1.`);
  if (!apiKey && !provider.keyless)
    throw unusable(`${id} needs an API key. Set ${keyVariable}, in the environment or in .env.`, {
      model: { id, kind: "api", needsInternet: !options.local },
    });
  if (apiKey && /[^\x20-\x7e]/.test(apiKey))
    throw unusable(`${keySource} holds a line break or a character that no key has. Copy the key again.`);
  const url = urlOf(address, name, urlSource);
  return {
    provider: name,
    wire: provider.wire,
    model,
    url,
    apiKey,
    local: options.local ?? staysLocal(name, model, url),
    keySource,
    urlSource,
  };
}

/** Takes an address as each maker's own tools take it: with or without the version, and for Ollama a bare host. */
function urlOf(address: string, provider: string, source: string): string {
  const bare = provider === "ollama" && !address.includes("://");
  const text = bare ? `http://${address.replace(/^:/, "127.0.0.1:")}` : address;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw unusable(`${source} must be an address that begins with http:// or https://.`);
  if (url.username || url.password || url.search)
    throw unusable(`${source} may not hold a password or a query. Give credentials as apiKey or headers.`);
  if (bare && !/:\d+(\/|$)/.test(address)) url.port = "11434";
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  const path = url.pathname.replace(/\/+$/, "").replace(/\/chat\/completions$/, "");
  const version = provider === "google" ? "/v1beta" : "/v1";
  const addsVersion = provider === "anthropic" || provider === "google" || provider === "ollama";
  const unversioned = addsVersion ? !/\/v\d\w*$/.test(path) : url.pathname === "/";
  return url.origin + path + (unversioned ? version : "");
}

/** Whether the model caches only what a request marks. `provider` is ours, or that of an AI SDK client. */
export function takesCacheMarks(provider: string, model: string): boolean {
  return provider.includes("anthropic") || (provider.split(".")[0] === "openrouter" && /^~?anthropic\//.test(model));
}

/** Whether a model's provider is known to take PDFs. Other servers may drop one without a word. */
export function takesPdfs(id: string): boolean {
  return /^(openai|azure|anthropic|google|vertex|amazon-bedrock|bedrock|openrouter|gateway)\//.test(id);
}

/** A maker's own service refuses a prompt that is too long. Any other server may cut it without a word. */
export function mayTruncate({ provider, url }: Endpoint): boolean {
  return provider === "ollama" || url !== PROVIDERS[provider]?.url;
}

/** Whether calls stay on this machine or a private network, as far as the names show. A maker's models never do. */
function staysLocal(provider: string, model: string, url: string): boolean {
  if (!PROVIDERS[provider]?.keyless || (provider === "ollama" && /[:-]cloud$/.test(model))) return false;
  const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) === 4) return /^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/.test(host);
  if (isIP(host) === 6) return /^(::1$|f[cd][0-9a-f]{2}:)/.test(host);
  return /(^|\.)localhost$|\.(local|internal)$/.test(host);
}

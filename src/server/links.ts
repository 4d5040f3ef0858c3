/** Links into Studio, and the address that they begin with. */
import type { Documents } from "../store/documents.js";

export const DEFAULT_PORT = 8787;

/** A browser sends no fragment, so the token stays out of every log on the way. */
export function signInLink(baseUrl: string, secret: string): string {
  return studioLink(baseUrl, `token=${encodeURIComponent(secret)}`);
}

export function studioLink(baseUrl: string, fragment: string): string {
  return `${baseUrl.replace(/\/+$/, "")}/#${fragment}`;
}

/** Where `serve` last said that it could be reached, for the links that other processes make. */
export async function serverUrl(documents: Documents): Promise<string> {
  return (await documents.get<string>("server", "url"))?.data ?? `http://127.0.0.1:${DEFAULT_PORT}`;
}

export async function rememberUrl(documents: Documents, url: string): Promise<void> {
  await documents.put("server", "url", url);
}

/** Reads a project's settings: options first, then the environment and `.env`, then the file. */

import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import type * as Acorn from "acorn";
import { messageOf, StepwellError } from "../errors.js";
import { libraries } from "../packaging/libraries.cjs";
import { isFile } from "../system/paths.js";
import { decodeUnicode } from "../system/text.js";
import { type Config, checkConfig } from "./config.js";
import { configFileIn } from "./roots.js";

/** The project's own settings file. Reading it also adds the project's `.env` to the environment. */
export async function readConfigFile(root: string): Promise<Config> {
  loadDotEnv(join(root, ".env"));
  const name = configFileIn(root);
  if (!name) return {};
  const { importFile } = await import("./modules.js");
  const exported = await importFile(join(root, name), name);
  const given = name.endsWith(".cjs") ? (exported.default ?? exported) : exported.default;
  if (given === undefined)
    throw new StepwellError(
      "bad_settings",
      `${name} has no default export. End it with: export default defineConfig({ ... })`,
    );
  return withDbFrom(root, checkConfig(given, name));
}

/**
 * Like `readConfigFile`, but it runs nothing, and so finds only a `db` that is written out as text.
 * `unsure` is the file's name if it may set one in another way.
 */
export function skimConfigFile(root: string): { config: Config; unsure?: string } {
  loadDotEnv(join(root, ".env"));
  const name = configFileIn(root);
  const text = name === undefined ? "" : settingsText(join(root, name));
  const [db, ...others] = text.includes("db") ? dbFieldsIn(text) : [];
  if (db && others.length === 0) return { config: withDbFrom(root, { db }) };
  return { config: {}, ...(name !== undefined && db !== undefined && { unsure: name }) };
}

/** For each field named `db` in some code: its value if that is written out as text, and otherwise null. */
function dbFieldsIn(code: string): (string | null)[] {
  const { tokenizer, tokTypes: types } = libraries.acorn();
  let tokens: (Acorn.Token & { value?: unknown })[];
  try {
    tokens = [...tokenizer(code, { ecmaVersion: "latest" })];
  } catch {
    return [null];
  }
  const isAmong = (at: number, ...wanted: Acorn.TokenType[]): boolean =>
    wanted.some((type) => tokens[at]?.type === type);
  return tokens.flatMap(({ value }, at) => {
    const isKey = isAmong(at - 1, types.braceL, types.comma) && isAmong(at + 1, types.colon, types.comma, types.braceR);
    if (value !== "db" || !isKey) return [];
    const isText = isAmong(at + 1, types.colon) && isAmong(at + 2, types.string);
    return [isText && isAmong(at + 3, types.comma, types.braceR) ? String(tokens[at + 2]?.value) : null];
  });
}

export function settingsFromEnv(cwd: string): Config {
  const { STEPWELL_DB: db, STEPWELL_MODEL: model } = process.env;
  return withDbFrom(cwd, { ...(db ? { db } : {}), ...(model ? { model } : {}) });
}

/** Makes a database's path absolute. */
export function withDbFrom(dir: string, config: Config): Config {
  return config.db === undefined ? config : { ...config, db: dbFrom(dir, config.db) };
}

export function isDbFile(db: string): boolean {
  return db !== ":memory:" && !/^[a-z][a-z0-9+]+:\/\//i.test(db);
}

function dbFrom(dir: string, db: string): string {
  return isDbFile(db) ? resolve(dir, db) : db;
}

function settingsText(file: string): string {
  const bytes = readFileSync(file);
  try {
    return decodeUnicode(bytes, file);
  } catch (error) {
    throw new StepwellError("bad_settings", messageOf(error));
  }
}

function loadDotEnv(file: string): void {
  if (!isFile(file)) return;
  for (const [name, value = ""] of Object.entries(parseEnv(settingsText(file))))
    process.env[name] ||= name === "STEPWELL_DB" && value ? dbFrom(dirname(file), value) : value;
}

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
 * Like `readConfigFile`, but it runs nothing, and so finds only a `db` and a `workspaceId` that are written out as text.
 * `unsure` and `unsureId` are the file's name if it may set them in another way.
 */
export function skimConfigFile(root: string): { config: Config; unsure?: string; unsureId?: string } {
  loadDotEnv(join(root, ".env"));
  const name = configFileIn(root);
  const text = name === undefined ? "" : settingsText(join(root, name));
  const [db, workspaceId] = ["db", "workspaceId"].map((field) => {
    const values = text.includes(field) ? fieldsIn(text, field) : [];
    return values.length > 1 ? null : values[0];
  });
  return {
    config: withDbFrom(root, { ...(db && { db }), ...(workspaceId && { workspaceId }) }),
    ...(name !== undefined && db !== undefined && !db && { unsure: name }),
    ...(name !== undefined && workspaceId === null && { unsureId: name }),
  };
}

/** For each field of that name in some code: its value if that is written out as text, and otherwise null. */
function fieldsIn(code: string, field: string): (string | null)[] {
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
    if (value !== field || !isKey) return [];
    const isText = isAmong(at + 1, types.colon) && isAmong(at + 2, types.string);
    return [isText && isAmong(at + 3, types.comma, types.braceR) ? String(tokens[at + 2]?.value) : null];
  });
}

export function settingsFromEnv(cwd: string): Config {
  const { STEPWELL_DB: db, STEPWELL_MODEL: model, STEPWELL_WORKSPACE_ID: workspaceId } = process.env;
  return withDbFrom(cwd, {
    ...(db ? { db } : {}),
    ...(model ? { model } : {}),
    ...(workspaceId ? { workspaceId } : {}),
  });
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

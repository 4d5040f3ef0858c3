/**
 * The key that a workspace has in a database which several machines may share. It never depends on the host's name,
 * which a container changes at every start.
 */
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Engine } from "../../engine/index.js";
import { codeOf, StepwellError } from "../../errors.js";
import { renameSync } from "../../system/renames.js";
import { digest, randomId } from "../../values/ids.js";

const KEY = "workspace-id:";
const KEY_BY_HOST = "workspace:";

export const keyOfSetting = (workspaceId: string): string => KEY + digest(JSON.stringify({ workspaceId }));

export const keyByHost = (dir: string): string => KEY_BY_HOST + digest(JSON.stringify({ host: hostname(), dir }));

const idFile = (dir: string): string => join(dir, ".stepwell", "workspace-id");

/** The path is part of it, so that a copy of the folder does not take over the original's jobs. Nothing if it has no id yet. */
export function keyOfFolder(dir: string): string | undefined {
  if (!existsSync(idFile(dir))) return undefined;
  return KEY + digest(JSON.stringify({ id: readFileSync(idFile(dir), "utf8").trim(), dir }));
}

/** Of several processes that do this at once, the first decides the id. */
export function makeId(dir: string, stateFolder: (() => string) | undefined): string {
  const temporary = `${idFile(dir)}.${randomId()}`;
  try {
    if (stateFolder) stateFolder();
    else if (mkdirSync(join(dir, ".stepwell"), { recursive: true }))
      writeFileSync(join(dir, ".stepwell", ".gitignore"), "*\n");
    writeFileSync(temporary, `${randomId(24)}\n`, { flush: true });
    try {
      linkSync(temporary, idFile(dir));
    } catch {
      // Some file systems have no links.
      if (!existsSync(idFile(dir))) renameSync(temporary, idFile(dir));
    }
    rmSync(temporary, { force: true });
  } catch (cause) {
    if (codeOf(cause) === "untrusted") throw cause;
    const message = `Cannot write ${idFile(dir)} (${codeOf(cause)}), by which PostgreSQL knows this workspace. Set workspaceId instead.`;
    throw new StepwellError("bad_settings", message, { cause });
  }
  return keyOfFolder(dir) as string;
}

/**
 * The key that the workspace's jobs were kept under until now, if that is another: its folder's, before `workspaceId` was
 * set, or one of 0.1.0. That release knew it by host and path, so another host's will do where this one has none.
 */
export async function earlierKey(engine: Engine, dir: string, key: string): Promise<string | undefined> {
  if (await engine.workspaceKeys.isUsed(key)) return undefined;
  for (const other of [keyOfFolder(dir), keyByHost(dir)])
    if (other && (await engine.workspaceKeys.isUsed(other))) return other;
  return engine.workspaceKeys.newest(KEY_BY_HOST, (context) => JSON.parse(context).workspace === dir);
}

export async function adoptEarlierJobs(engine: Engine, dir: string, key: string): Promise<void> {
  const earlier = key.startsWith(KEY) ? await earlierKey(engine, dir, key) : undefined;
  if (earlier !== undefined) await engine.workspaceKeys.rename(earlier, key);
}

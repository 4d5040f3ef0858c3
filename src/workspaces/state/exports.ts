/** What has been exported from a workspace's jobs. Saved inside the workspace, it would show one job's work to the others. */

import { createHash } from "node:crypto";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
import { isInside } from "../../system/paths.js";
import { fold } from "../contracts/index.js";
import type { OpenWorkspace } from "./location.js";

const EXPORTS = "workspace-exports";
const MOST_TABLES = 200;

interface Exports {
  /** From the workspace. A path still tells once a person has changed the file. */
  paths: string[];
  /** The latest tables of batches, which are known under any name, as after a download. */
  tables: { size: number; hash: string }[];
}

const hashOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("base64url");

const wayOf = (dir: string, real: string): string => fold(relative(dir, real).replaceAll(sep, "/"));

async function read({ engine, key }: OpenWorkspace): Promise<{ data: Exports; version: number }> {
  return (await engine.documents.get<Exports>(EXPORTS, key)) ?? { data: { paths: [], tables: [] }, version: 0 };
}

async function update(workspace: OpenWorkspace, change: (exports: Exports) => Exports): Promise<void> {
  for (;;) {
    const { data, version } = await read(workspace);
    if (await workspace.engine.documents.put(EXPORTS, workspace.key, change(data), { ifVersion: version })) return;
  }
}

export function noteTable(workspace: OpenWorkspace, bytes: Uint8Array): Promise<void> {
  const table = { size: bytes.length, hash: hashOf(bytes) };
  return update(workspace, ({ paths, tables }) => ({
    paths,
    tables: [...tables.filter(({ hash }) => hash !== table.hash), table].slice(-MOST_TABLES),
  }));
}

/** `file` has been written. One outside the workspace is out of every stage's sight already. */
export async function noteSaved(workspace: OpenWorkspace, file: string): Promise<void> {
  const real = realpathSync.native(file);
  if (!isInside(workspace.dir, real)) return;
  const path = wayOf(workspace.dir, real);
  await update(workspace, ({ paths, tables }) => ({ paths: [...new Set([...paths, path])], tables }));
}

/** Gives a test of whether the file at a real path is an export. Nothing if none has been made. */
export async function exportsOf(workspace: OpenWorkspace): Promise<((real: string) => boolean) | undefined> {
  const { data, version } = await read(workspace);
  if (version === 0) return undefined;
  const paths = new Set(data.paths);
  const isTable = (real: string): boolean => {
    try {
      const stats = statSync(real, { throwIfNoEntry: false });
      const alike = stats?.isFile() ? data.tables.filter(({ size }) => size === stats.size) : [];
      return alike.length > 0 && alike.map(({ hash }) => hash).includes(hashOf(readFileSync(real)));
    } catch {
      // A stage cannot read it either.
      return false;
    }
  };
  return (real) => paths.has(wayOf(workspace.dir, real)) || isTable(real);
}

/**
 * Lets jobs follow a workspace that is renamed or moved within a project's `workflows/`. The database knows such a
 * workspace by its path, so it also keeps a list of which folder was last seen at each path. A folder is told by its inode
 * and its time of birth, which a rename keeps and a copy does not.
 */

import { existsSync, statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import type { RunContext } from "../engine/index.js";
import { Documents } from "../store/documents.js";
import type { Store } from "../store/store.js";
import { WorkspaceKeys } from "../store/workspace-keys.js";
import { isInside } from "../system/paths.js";
import { digest } from "../values/ids.js";
import { keyOfFolder } from "../workspaces/state/identity.js";
import { locationOf, nameOfWorkspace } from "../workspaces/state/location.js";
import type { ProjectFolder } from "./folder.js";
import { isDbFile } from "./settings.js";
import { contextFor, sourceOf } from "./source.js";

const FOLDERS = "project-folders";

interface Seen {
  /** From the project's folder. */
  path: string;
  key: string;
  /** Absent where the file system keeps no time of birth, since an inode alone is soon given to another folder. */
  stamp?: string | undefined;
  /** Only for one that is gone and has left jobs: the folders that appeared when it went. */
  newcomers?: string[] | undefined;
}

interface Move {
  from: Seen;
  to: Seen;
  /** What the user is told. Nothing where no job is concerned. */
  notice: string | undefined;
}

/** `dirs` are all the workspaces there. It costs one reading of the database if no folder has changed. */
export async function followFolders(project: ProjectFolder, store: Store, dirs: string[]): Promise<void> {
  const present = [...new Set(dirs)].map((dir) => ({ ...placeOf(project, dir), stamp: stampOf(dir) }));
  const id = idOf(project);
  for (;;) {
    const { data, version = 0 } = (await store.documents.get<Seen[]>(FOLDERS, id)) ?? {};
    const before = data ?? (await placesOfJobs(project, store));
    // An empty database stays so, or "db restore" would refuse it.
    if (!project.makesDb && before.length === 0) return;
    const { moves, gone } = await compare(project, store.workspaceKeys, before, present);
    const now = [...present, ...gone];
    const save = async (): Promise<boolean> =>
      store.transaction(async (sql) => {
        if (!(await new Documents(sql.all, sql.all).put(FOLDERS, id, now, { ifVersion: version }))) return false;
        await carryOut(project, new WorkspaceKeys(sql.all, (work) => work(sql)), moves);
        return true;
      });
    if (JSON.stringify(now) !== JSON.stringify(data) && !(await save())) continue;
    for (const { notice } of moves) if (notice) project.notice(notice);
    for (const one of gone) await tellOfDoubt(project, store.workspaceKeys, one, present);
    return;
  }
}

function stampOf(dir: string): string | undefined {
  const { ino, birthtimeNs } = statSync(dir, { bigint: true });
  return birthtimeNs > 0n ? `${ino} ${birthtimeNs}` : undefined;
}

function placeOf(project: ProjectFolder, dir: string): Seen {
  const { key } = locationOf(dir, { db: project.db, workspaceId: project.workspaceId(dir) }, true);
  return { path: relative(project.root, dir).replaceAll(sep, "/"), key };
}

/** Several projects may share a database. One that holds its own takes the list along when it is moved. */
function idOf({ root, db, settings }: ProjectFolder): string {
  if (isDbFile(db) && isInside(root, db)) return digest(JSON.stringify({ db: relative(root, db) }));
  const workspaceId = isDbFile(db) ? undefined : settings.workspaceId;
  return digest(JSON.stringify(workspaceId === undefined ? { root } : { workspaceId }));
}

/** For a database that has no list yet, such as one of 0.1.0. */
async function placesOfJobs(project: ProjectFolder, store: Store): Promise<Seen[]> {
  const places = (await store.workspaceKeys.contexts()).flatMap(({ queue, context }) => {
    const path = sourceOf(JSON.parse(context))?.path;
    const place = path?.startsWith("workflows/") && placeOf(project, resolve(project.root, path));
    return place && place.key === queue ? [[queue, place] as const] : [];
  });
  return [...new Map(places).values()];
}

async function compare(
  project: ProjectFolder,
  keys: WorkspaceKeys,
  before: Seen[],
  present: Seen[],
): Promise<{ moves: Move[]; gone: Seen[] }> {
  const dirOf = ({ path }: Seen): string => resolve(project.root, path);
  const isFolderOf = (one: Seen, old: Seen): boolean => one.stamp !== undefined && one.stamp === old.stamp;
  const renames: Omit<Move, "notice">[] = [];
  for (const old of before) {
    const to = present.find((one) => isFolderOf(one, old));
    if (!to || to.path === old.path) continue;
    // Where the folder's own id is part of its key, it may have got that id since it was seen.
    const byId = to.key === keyOfFolder(dirOf(to)) ? keyOfFolder(dirOf(to), dirOf(old)) : undefined;
    renames.push({ from: { ...old, key: byId && (await keys.isUsed(byId)) ? byId : old.key }, to });
  }
  const moves: Move[] = [];
  const left = before.filter(({ path }) => !renames.some(({ from }) => from.path === path));
  for (const { from, to } of renames) {
    const hasJobs = await keys.isUsed(from.key);
    const isVacated = renames.some((other) => other.from.key === to.key);
    const isTaken = !isVacated && (await keys.isUsed(to.key));
    // One without jobs gets those of its new name, as a new folder would.
    if (isTaken && !hasJobs) continue;
    moves.push({
      from,
      to,
      notice: hasJobs ? `the jobs of ${from.path} have followed it to ${to.path}.` : undefined,
    });
    if (isVacated || from.key === to.key) continue;
    const aside = await freePlace(project, keys, `${dirOf(to)}-earlier`);
    const notice = `${to.path} was the name of another workspace, whose jobs are now kept for a folder ${aside.path}.`;
    moves.push({ from: to, to: aside, notice: isTaken ? notice : undefined });
    left.push({ ...aside, stamp: left.find(({ path }) => path === to.path)?.stamp, newcomers: [] });
  }
  const newcomers = present.filter((one) => !before.some((old) => old.path === one.path || isFolderOf(one, old)));
  const gone: Seen[] = [];
  for (const old of left) {
    if (present.some(({ path }) => path === old.path)) continue;
    const source = moves.find(({ to }) => to.key === old.key)?.from ?? old;
    if (await keys.isUsed(source.key))
      gone.push({ ...old, newcomers: old.newcomers ?? newcomers.map(({ path }) => path) });
  }
  return { moves, gone };
}

async function freePlace(project: ProjectFolder, keys: WorkspaceKeys, stem: string): Promise<Seen> {
  for (let count = 1; ; count++) {
    const dir = count === 1 ? stem : `${stem}-${count}`;
    const place = placeOf(project, dir);
    if (!existsSync(dir) && !(await keys.isUsed(place.key))) return place;
  }
}

/** In two rounds, since two folders may have swapped their names. */
async function carryOut(project: ProjectFolder, keys: WorkspaceKeys, moves: Move[]): Promise<void> {
  const between = ({ from }: Move): string => `moving-${from.key}`;
  for (const move of moves) await keys.rename(move.from.key, between(move));
  for (const move of moves) {
    const dir = resolve(project.root, move.to.path);
    await keys.rename(between(move), move.to.key);
    await keys.relabel(move.to.key, nameOfWorkspace(dir), (context: RunContext) => ({
      ...context,
      ...(context.source !== undefined && contextFor(project, dir)),
      ...(context.workspace !== undefined && { workspace: dir }),
      ...(context.aboutWorkspace !== undefined && { aboutWorkspace: dir }),
    }));
  }
}

/** A folder that was copied before its original was deleted, or checked out under another name, is a new one to the file system. */
async function tellOfDoubt(project: ProjectFolder, keys: WorkspaceKeys, gone: Seen, present: Seen[]): Promise<void> {
  const old = resolve(project.root, gone.path);
  for (const { path, key } of present) {
    const dir = resolve(project.root, path);
    // A folder whose key holds its own id takes the jobs by that id.
    if (!gone.newcomers?.includes(path) || keyOfFolder(dir, old) === gone.key || (await keys.isUsed(key))) continue;
    project.notice(
      `${gone.path} has jobs, and is gone. ${path} has not taken them, since it may be a copy or another workspace. ` +
        'If they are its own, give it the old name, run "stepwell status" in it, and then rename the folder itself, as mv does.',
    );
  }
}

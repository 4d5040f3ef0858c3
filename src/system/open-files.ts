/** Which files a program on this machine is still writing. */
import { lstat, readdir, readlink } from "node:fs/promises";

const MAY_WRITE = 0o200;

/**
 * Of these real paths. Only Linux tells, and only of the user's own programs. Windows refuses to read such a file, and
 * elsewhere the answer is always none.
 */
export async function openForWriting(paths: readonly string[]): Promise<Set<string>> {
  const open = new Set<string>();
  if (process.platform !== "linux" || paths.length === 0) return open;
  const wanted = new Set(paths);
  const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  for (const pid of (await namesIn("/proc")).filter((name) => /^\d+$/.test(name))) {
    const links = (await namesIn(`/proc/${pid}/fd`)).map((fd) => `/proc/${pid}/fd/${fd}`);
    await Promise.allSettled(
      links.map(async (link) => {
        const path = await readlink(link);
        if (wanted.has(path) && (await lstat(link)).mode & MAY_WRITE) open.add(path);
      }),
    );
  }
  return open;
}

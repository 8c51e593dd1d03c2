import type { Stats } from 'node:fs';
import { chmod, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isInside, nearestExisting } from './files.ts';

const OWNER = 0o700;
const GROUP = 0o070;
const EVERYONE = 0o777;

/** The most that a copy may allow, as permission bits, by the real path of its source. */
export type Openness = (source: string, stats?: Stats) => Promise<number>;

/** For copies in `target`. A folder above both the source and the copy guards them alike, so it does not count. */
export async function opennessIn(target: string): Promise<Openness> {
  const place = await stat(await nearestExisting(target));
  const group = place.mode & 0o2000 ? place.gid : process.getgid?.();
  const allowed = ({ mode, gid }: Stats, bit: number): number => {
    if (mode & bit) return EVERYONE;
    return mode & (bit << 3) && gid === group ? OWNER | GROUP : OWNER;
  };
  const folders = new Map<string, Promise<number>>();
  const passage = (folder: string): Promise<number> => {
    if (isInside(folder, target)) return Promise.resolve(EVERYONE);
    const known =
      folders.get(folder) ??
      Promise.all([stat(folder), passage(dirname(folder))]).then(([stats, above]) => allowed(stats, 1) & above);
    folders.set(folder, known);
    return known;
  };
  return async (source, given) => {
    const stats = given ?? (await stat(source));
    return allowed(stats, stats.isDirectory() ? 1 : 4) & (await passage(dirname(source)));
  };
}

export function isPrivate(openness: number): boolean {
  return openness !== EVERYONE;
}

/** Takes away the permissions that `openness` lacks. */
export async function narrow(path: string, openness: number): Promise<void> {
  if (isPrivate(openness)) await chmod(path, (await stat(path)).mode & (0o7000 | openness));
}

import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';

/** Where the filesystem that holds a path is mounted. Unlike its device's number, that outlasts a remount. */
export async function mountOf(path: string): Promise<string> {
  const { dev } = await stat(path);
  let mount = path;
  while (dirname(mount) !== mount && (await stat(dirname(mount))).dev === dev) mount = dirname(mount);
  return mount;
}

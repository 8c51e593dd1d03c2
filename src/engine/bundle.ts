import { copyFileSync, linkSync, mkdirSync, readdirSync } from 'node:fs';
import { readdir, readFile, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pMap from 'p-map';
import { exists, FILE_CONCURRENCY, remove, syncPath, temporaryName } from '../system/files.ts';
import { homePath, makePrivateFolder } from './home.ts';

/** The folder of the bundle that is running. */
export const CODE_FOLDER = dirname(fileURLToPath(import.meta.url));

export async function buildId(): Promise<string> {
  return (JSON.parse(await readFile(join(CODE_FOLDER, 'package.json'), 'utf8')) as { build_id: string }).build_id;
}

/** Compiled code is checked when it is loaded, so it is safe to share with the package. */
function share(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to);
  }
}

/** `cp` makes several calls for each file, and takes five times as long. */
function copyCode(from: string, to: string): void {
  mkdirSync(to);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const copy = entry.isDirectory() ? copyCode : entry.name.endsWith('.bin') ? share : copyFileSync;
    if (entry.name !== 'types') copy(join(from, entry.name), join(to, entry.name));
  }
}

/** A copy of this build, which an upgrade of the package cannot pull from under a running engine. */
export async function privateCode(): Promise<string> {
  const folder = join(await makePrivateFolder(homePath('code')), await buildId());
  if (await exists(folder)) return folder;
  const temporary = temporaryName(folder);
  copyCode(CODE_FOLDER, temporary);
  // After a power cut, a copy with empty files would pass for a whole one, and no engine would start.
  const names = await readdir(temporary, { recursive: true });
  await pMap(['', ...names], (name) => syncPath(join(temporary, name)), FILE_CONCURRENCY);
  await rename(temporary, folder).catch(() => remove(temporary));
  return folder;
}

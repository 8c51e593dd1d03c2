import { randomBytes } from 'node:crypto';
import { hasCode, isDiskFull } from '../errors.ts';
import { exists, remove, replaceFile, temporaryName } from '../system/files.ts';
import type { Layout } from './layout.ts';
import type { Ledger } from './ledger.ts';
import { refuseUnlessOwner } from './owner.ts';

const RESERVE_BYTES = 64 * 1024;

/** Random, since a filesystem that compresses would store zeros in no space at all. */
function fill(path: string): Promise<void> {
  return replaceFile(path, randomBytes((RESERVE_BYTES * 3) / 4).toString('base64'), { durable: true });
}

/** Holds a little space, to be given up for the record that says the disk is full. */
export async function keepReserve(layout: Layout): Promise<void> {
  if (await exists(layout.reserve)) return;
  await refuseUnlessOwner(layout.root);
  await fill(layout.reserve);
}

/** Why nothing more can be written in a study, if its disk or quota is full. */
export async function lackOfRoom(layout: Layout): Promise<string | undefined> {
  const probe = temporaryName(layout.reserve);
  try {
    await fill(probe);
    return undefined;
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    return hasCode(error, 'EDQUOT')
      ? `the disk quota under ${layout.root} is exceeded`
      : `the disk under ${layout.root} is full`;
  } finally {
    await remove(probe);
  }
}

export async function hasRoom(layout: Layout): Promise<boolean> {
  return (await lackOfRoom(layout)) === undefined;
}

export async function pauseForDisk(ledger: Ledger, by: string, detail?: string): Promise<void> {
  const reason = detail ?? `the disk or quota under ${ledger.layout.root} is full`;
  await remove(ledger.layout.reserve);
  await ledger.commit(by, ({ status }) => (status === 'running' ? [{ type: 'paused', reason, by: 'disk' }] : []));
}

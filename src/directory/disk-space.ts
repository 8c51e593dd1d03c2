import { randomBytes } from 'node:crypto';
import { isDiskFull } from '../errors.ts';
import { exists, remove, replaceFile, temporaryName } from '../system/files.ts';
import type { Layout } from './layout.ts';
import type { Ledger } from './ledger.ts';

const RESERVE_BYTES = 64 * 1024;

/** Random, since a filesystem that compresses would store zeros in no space at all. */
function fill(path: string): Promise<void> {
  return replaceFile(path, randomBytes((RESERVE_BYTES * 3) / 4).toString('base64'), { durable: true });
}

/** Holds a little space, to be given up for the record that says the disk is full. */
export async function keepReserve(layout: Layout): Promise<void> {
  if (!(await exists(layout.reserve))) await fill(layout.reserve);
}

export async function hasRoom(layout: Layout): Promise<boolean> {
  const probe = temporaryName(layout.reserve);
  try {
    await fill(probe);
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  } finally {
    await remove(probe);
  }
}

export async function pauseForDisk(ledger: Ledger, by: string, detail?: string): Promise<void> {
  const reason = detail ?? `the disk or quota under ${ledger.layout.root} is full`;
  await remove(ledger.layout.reserve);
  await ledger.commit(by, ({ status }) => (status === 'running' ? [{ type: 'paused', reason, by: 'disk' }] : []));
}

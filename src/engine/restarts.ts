import { hostname } from 'node:os';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { listDirectory } from '../system/files.ts';
import { readHomeFile, writeHomeFile } from './home.ts';
import { hostFolder } from './record.ts';

const KEPT = 50;

/** A process of the engine that ended unasked, and was started again. */
export interface Restart {
  at: number;
  host: string;
  role: string;
  why: string;
}

const fileOf = (host: string): string => join(hostFolder(host), 'restarts.json');
const turn = new Mutex();

async function restartsOn(host: string): Promise<Restart[]> {
  const stored = await readHomeFile<{ format: number; restarts?: Restart[] }>(fileOf(host)).catch(() => undefined);
  return stored?.restarts ?? [];
}

/** The record is only for people to look at, so failing to write it stops nothing. */
export async function noteRestart(role: string, why: string): Promise<void> {
  const host = hostname();
  const restart = { at: Date.now(), host, role, why };
  await turn
    .runExclusive(async () =>
      writeHomeFile(fileOf(host), { restarts: [...(await restartsOn(host)), restart].slice(-KEPT) }),
    )
    .catch(() => {});
}

/** On every host, the latest first. */
export async function recentRestarts(): Promise<Restart[]> {
  const all = await Promise.all((await listDirectory(hostFolder(''))).map(restartsOn));
  return all
    .flat()
    .sort((a, b) => b.at - a.at)
    .slice(0, KEPT);
}

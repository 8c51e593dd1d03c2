import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { ProcessId } from '../study/state.ts';
import { listDirectory, publishFile, remove } from '../system/files.ts';
import { identify, isAlive } from '../system/processes.ts';
import { HOME_FORMAT, homePath, makePrivateFolder, readHomeFile, writeHomeFile } from './home.ts';

export type ChildRole = 'redis' | 'workers';

/** One life of the engine, written by its supervisor. */
export interface EngineRecord {
  format: number;
  generation: number;
  supervisor: ProcessId;
  children: Partial<Record<ChildRole, ProcessId>>;
}

/** How to reach the embedded Redis. It outlasts generations, so that workers started by hand find the next one. */
export interface RedisAccess {
  format: number;
  port: number;
  password: string;
}

export function outsideRedisUrl(): string | undefined {
  return process.env['STUDYQ_REDIS_URL'] || undefined;
}

/** Redis does not lock its directory and home directories are shared, so each host has a folder of its own. */
export function enginePath(...parts: string[]): string {
  const url = outsideRedisUrl();
  const suffix = url ? `-${createHash('sha256').update(url).digest('hex').slice(0, 8)}` : '';
  return homePath('engines', hostname() + suffix, ...parts);
}

const recordFile = (generation: number): string => enginePath(`generation-${generation}.json`);

async function generations(): Promise<number[]> {
  const numbers = (await listDirectory(enginePath())).flatMap(
    (name) => /^generation-(\d+)\.json$/.exec(name)?.[1] ?? [],
  );
  return numbers.map(Number).sort((a, b) => a - b);
}

export async function readEngineRecord(): Promise<EngineRecord | undefined> {
  const latest = (await generations()).at(-1);
  return latest === undefined ? undefined : readHomeFile<EngineRecord>(recordFile(latest));
}

export async function supervisorIsAlive(): Promise<boolean> {
  const record = await readEngineRecord();
  return record !== undefined && isAlive(record.supervisor) === true;
}

/** Makes this process the supervisor, unless another is. It inherits the last one's children, to end them. */
export async function claimGeneration(): Promise<EngineRecord | undefined> {
  const last = await readEngineRecord();
  if (last && isAlive(last.supervisor)) return undefined;
  const generation = (last?.generation ?? 0) + 1;
  const record: EngineRecord = {
    format: HOME_FORMAT,
    generation,
    supervisor: identify(),
    children: last?.children ?? {},
  };
  await makePrivateFolder(enginePath());
  if (!(await publishFile(recordFile(generation), JSON.stringify(record), { mode: 0o600 }))) return undefined;
  const all = await generations();
  for (const old of all.slice(0, -10)) await remove(recordFile(old));
  return all.at(-1) === generation ? record : undefined;
}

export function saveEngineRecord(record: EngineRecord): Promise<void> {
  return writeHomeFile(recordFile(record.generation), record);
}

export const redisAccessFile = (): string => join(enginePath(), 'redis.json');

/** The outside server's address, or the embedded one's once it has ever been started. */
export async function redisUrl(): Promise<string | undefined> {
  const access = outsideRedisUrl() ? undefined : await readHomeFile<RedisAccess>(redisAccessFile());
  return access ? `redis://:${access.password}@127.0.0.1:${access.port}` : outsideRedisUrl();
}

import type { ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { messageOf, type Say, StudyqError } from '../errors.ts';
import { connectBriefly, showUrl } from '../store/connect.ts';
import { checkServer } from '../store/server-check.ts';
import { ROLES, Store, type WorkerRecord } from '../store/store.ts';
import type { ProcessId } from '../study/state.ts';
import { readTail } from '../system/files.ts';
import { endProcess, isAlive } from '../system/processes.ts';
import { launchSupervisor } from './launch.ts';
import { enginePath, outsideRedisUrl, readEngineRecord, redisUrl, supervisorIsAlive } from './record.ts';

const START_MS = 30_000;

export interface EngineProcess {
  role: string;
  host: string;
  pid: number;
}

export interface EngineStatus {
  running: boolean;
  processes: EngineProcess[];
  redis: string | null;
  log: string;
}

/** Starts a supervisor without waiting for it. */
export async function startSupervisor(say: Say): Promise<ChildProcess> {
  if (outsideRedisUrl()) return launchSupervisor(undefined);
  const { provideRedis } = await import('./redis-install.ts');
  return launchSupervisor(await provideRedis(say));
}

async function connectToEmbedded(say: Say): Promise<Redis> {
  let launched: ChildProcess | undefined;
  let deadline = Date.now() + START_MS;
  let trouble = 'its supervisor did not start';
  while (Date.now() < deadline) {
    if (await supervisorIsAlive()) {
      try {
        const url = await redisUrl();
        if (url) return await connectBriefly(url);
      } catch (error) {
        trouble = messageOf(error);
      }
    } else if (!launched || launched.exitCode === 0 || launched.signalCode !== null) {
      const isFirst = !launched;
      launched = await startSupervisor(say);
      if (isFirst) deadline = Date.now() + START_MS;
    } else if (launched.exitCode !== null) {
      break;
    }
    await sleep(20);
  }
  const logs = await Promise.all(['redis.log', 'engine.log'].map((name) => readTail(enginePath(name), 600)));
  throw new StudyqError(
    'engine',
    `The engine did not start: ${trouble}\n${logs.join('').trim()}`,
    `Its logs are in ${enginePath()}.`,
  );
}

/** Connects to an outside Redis and checks it. */
export async function connectToOutside(url: string, say: Say): Promise<Redis> {
  const redis = await connectBriefly(url);
  try {
    for (const advice of await checkServer(redis, showUrl(url))) say(advice);
    return redis;
  } catch (error) {
    redis.disconnect();
    throw error;
  }
}

/** Workers are started for an outside Redis only while nobody serves it. */
export async function ensureServed(store: Store, say: Say): Promise<void> {
  const served = (await store.workers()).flatMap(({ roles }) => roles);
  if (served.length === 0 && !(await supervisorIsAlive())) await startSupervisor(say);
  const missing = served.length === 0 ? [] : ROLES.filter((role) => !served.includes(role));
  for (const role of missing) say(`No ${role} serves this Redis, and studies need one: run \`studyq worker ${role}\`.`);
}

/** Does some work with a running engine, starting one first if there is none. */
export async function withEngine<T>(say: Say, work: (store: Store) => Promise<T>): Promise<T> {
  const url = outsideRedisUrl();
  const store = new Store(await (url ? connectToOutside(url, say) : connectToEmbedded(say)));
  try {
    await store.checkFormat();
    if (url) await ensureServed(store, say);
    return await work(store);
  } finally {
    store.redis.disconnect();
  }
}

/** Undefined when Redis does not answer. */
export async function withRunningRedis<T>(work: (store: Store) => Promise<T>): Promise<T | undefined> {
  const url = await redisUrl();
  const redis = url === undefined ? undefined : await connectBriefly(url).catch(() => undefined);
  try {
    return redis && (await work(new Store(redis)));
  } finally {
    redis?.disconnect();
  }
}

/** Starts an engine and returns once its workers are serving. */
export function startEngine(say: Say): Promise<void> {
  return withEngine(say, async (store) => {
    const deadline = Date.now() + START_MS;
    while ((await store.workers()).length === 0) {
      if (Date.now() > deadline) {
        throw new StudyqError('engine', 'The workers did not start.', `See ${enginePath('engine.log')}.`);
      }
      await sleep(50);
    }
  });
}

async function ownProcesses(): Promise<[string, ProcessId][]> {
  const record = await readEngineRecord();
  const { workers, redis } = record?.children ?? {};
  const all = Object.entries({ supervisor: record?.supervisor, workers, redis });
  return all.flatMap(([role, id]): [string, ProcessId][] => (id && isAlive(id) ? [[role, id]] : []));
}

/** Only looks. */
export async function engineStatus(): Promise<EngineStatus> {
  const own = await ownProcesses();
  const mayAnswer = outsideRedisUrl() !== undefined || own.some(([role]) => role === 'redis');
  const workers: WorkerRecord[] = (mayAnswer && (await withRunningRedis((store) => store.workers()))) || [];
  const others = workers
    .filter(({ process }) => !own.some(([, id]) => id.pid === process.pid && id.host === process.host))
    .map(({ roles, process }): [string, ProcessId] => [roles.length === 1 ? roles.join() : 'workers', process]);
  const url = await redisUrl();
  return {
    running: own.some(([role]) => role === 'supervisor') || workers.length > 0,
    processes: [...own, ...others].map(([role, { host, pid }]) => ({ role, host, pid })),
    redis: url && mayAnswer ? showUrl(url) : null,
    log: enginePath('engine.log'),
  };
}

/** Ends this host's supervisor and its children. Jobs run on, and workers started by hand are left alone. */
export async function stopEngine(): Promise<boolean> {
  const before = await ownProcesses();
  // Asked again each time, since a supervisor may start a child while we look.
  for (let own = before; own[0]; own = await ownProcesses()) {
    await endProcess(own[0][1], own[0][0] === 'supervisor' ? 20_000 : 5000);
  }
  return before.length > 0;
}

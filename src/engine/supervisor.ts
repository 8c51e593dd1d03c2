import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFile, open, stat, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.ts';
import { exists, ifPresent } from '../system/files.ts';
import { endProcess, identify } from '../system/processes.ts';
import { activeKeys } from './home.ts';
import { CODE_FOLDER } from './launch.ts';
import type { Logger } from './log.ts';
import { type ChildRole, enginePath, type EngineRecord, saveEngineRecord } from './record.ts';
import type { RedisProgram } from './redis-install.ts';
import { configureRedis, discardDamagedData } from './redis-server.ts';

const IDLE_EXIT_MS = 10 * 60_000;
const LOOK_MS = 5000;
const STOP_PATIENCE_MS = 8000;
const LARGEST_LOG_BYTES = 10 * 2 ** 20;

interface Child {
  argv: string[];
  cwd: string;
  variables: Record<string, string>;
  log: string;
}

/** Owns the embedded Redis and the workers, and restarts whichever dies. */
export class Supervisor {
  private readonly stopping = new AbortController();
  private saving: Promise<unknown> = Promise.resolve();
  private port: number | undefined;

  constructor(
    private readonly record: EngineRecord,
    private readonly redis: RedisProgram | undefined,
    private readonly log: Logger,
  ) {}

  stop(): void {
    this.stopping.abort();
  }

  /** Returns once it was told to stop or has been idle for long, with all its children gone. */
  async run(): Promise<'stopped' | 'idle'> {
    await this.endChildren(0);
    if (this.redis) await this.redisChild(this.redis);
    const { redis } = this;
    const loops = [this.keepRunning('workers', () => Promise.resolve(this.workersChild()))];
    if (redis) loops.push(this.keepRunning('redis', () => this.redisChild(redis)));
    const why = await this.waitForEnd();
    this.stop();
    await this.saving.catch(() => {});
    await this.endChildren(STOP_PATIENCE_MS);
    await Promise.all(loops);
    return why;
  }

  private async waitForEnd(): Promise<'stopped' | 'idle'> {
    let busyAt = Date.now();
    while (await this.pause(LOOK_MS)) {
      try {
        if (!(await exists(enginePath(`generation-${this.record.generation}.json`)))) return 'stopped';
        if ((await activeKeys()).length > 0) busyAt = Date.now();
        if (Date.now() - busyAt >= IDLE_EXIT_MS) return 'idle';
        await Promise.all(['engine.log', 'redis.log'].map((name) => rotate(enginePath(name))));
      } catch (error) {
        this.log.warn({ error: messageOf(error) }, 'cannot look after STUDYQ_HOME');
      }
    }
    return 'stopped';
  }

  private async keepRunning(role: ChildRole, describe: () => Promise<Child>): Promise<void> {
    let delayMs = 0;
    do {
      const startedAt = Date.now();
      try {
        const [code, signal] = await this.runChild(role, await describe());
        if (this.stopping.signal.aborted) return;
        this.log.warn({ role, code, signal }, 'a process died, and is started again');
        if (role === 'redis' && code !== null && (await discardDamagedData())) {
          this.log.warn('Redis could not read its log; it starts empty and is refilled from the study directories');
        }
      } catch (error) {
        this.log.error({ role, error: messageOf(error) }, 'a process could not be started');
      }
      delayMs = Date.now() - startedAt > 10 * delayMs ? 250 : Math.min(10_000, delayMs * 2);
    } while (await this.pause(delayMs));
  }

  /** The child waits at a gate until its pid is on record, so a supervisor killed here leaves no unknown process. */
  private async runChild(role: ChildRole, { argv, cwd, variables, log }: Child): Promise<unknown[]> {
    const output = await open(log, 'a', 0o600);
    const gate = `${role === 'redis' ? 'umask 077; ' : ''}read -r go && exec "$@" </dev/null`;
    const child = spawn('/bin/sh', ['-c', gate, 'studyq', ...argv], {
      cwd,
      env: { ...process.env, ...variables },
      stdio: ['pipe', output.fd, output.fd],
    });
    const exited = once(child, 'exit');
    child.stdin?.on('error', () => {});
    try {
      if (child.pid !== undefined) this.record.children[role] = identify(child.pid);
      await (this.saving = this.saving.catch(() => {}).then(() => saveEngineRecord(this.record)));
      if (!this.stopping.signal.aborted) child.stdin?.write('go\n');
    } finally {
      child.stdin?.end();
      await output.close();
    }
    return exited;
  }

  private async redisChild({ path, libraryPath }: RedisProgram): Promise<Child> {
    const { file, folder, port } = await configureRedis();
    const { workers } = this.record.children;
    if (this.port !== undefined && this.port !== port && workers) await endProcess(workers, 0);
    this.port = port;
    const variables = { LC_ALL: 'C', ...(libraryPath && { LD_LIBRARY_PATH: libraryPath }) };
    return { argv: [path, file], cwd: folder, variables, log: enginePath('redis.log') };
  }

  private workersChild(): Child {
    const command = [join(CODE_FOLDER, 'studyq.js'), 'worker', 'submitter', 'poller', 'optimizer'];
    const variables = { STUDYQ_SUPERVISED: JSON.stringify(this.redis ?? {}) };
    return {
      argv: [process.execPath, '--max-semi-space-size=4', ...command],
      cwd: '/',
      variables,
      log: enginePath('engine.log'),
    };
  }

  /** The workers go first, since they need Redis to leave in good order. */
  private async endChildren(patienceMs: number): Promise<void> {
    for (const child of [this.record.children.workers, this.record.children.redis]) {
      if (child) await endProcess(child, patienceMs);
    }
  }

  /** False if the supervisor is stopping. */
  private pause(milliseconds: number): Promise<boolean> {
    return sleep(milliseconds, true, { signal: this.stopping.signal }).catch(() => false);
  }
}

async function rotate(log: string): Promise<void> {
  if (((await ifPresent(stat(log)))?.size ?? 0) < LARGEST_LOG_BYTES) return;
  await copyFile(log, `${log}.1`);
  await truncate(log);
}

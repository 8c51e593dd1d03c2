import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, copyFileSync, linkSync, mkdirSync, openSync, readdirSync } from 'node:fs';
import { readFile, rename } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Say } from '../errors.ts';
import { exists, remove, temporaryName } from '../system/files.ts';
import { chosenSilenceMs } from './heartbeat.ts';
import { homePath, makePrivateFolder } from './home.ts';
import NODE_FLAGS from './node-flags.json' with { type: 'json' };
import { enginePath, outsideRedisUrl } from './record.ts';
import type { RedisProgram } from './redis-install.ts';

/** The engine outlives the shell that started it, and serves every study, so it takes little from that shell. */
export const KEPT_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|LANG|TZ|LD_LIBRARY_PATH|KRB5CCNAME|NODE_EXTRA_CA_CERTS|STUDYQ_(REDIS_URL|LOG_LEVEL|TAKEOVER_AFTER))$/;

/** The folder of the bundle that is running. */
export const CODE_FOLDER = dirname(fileURLToPath(import.meta.url));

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
  const { build_id: build } = JSON.parse(await readFile(join(CODE_FOLDER, 'package.json'), 'utf8')) as {
    build_id: string;
  };
  const folder = join(await makePrivateFolder(homePath('code')), build);
  if (await exists(folder)) return folder;
  const temporary = temporaryName(folder);
  copyCode(CODE_FOLDER, temporary);
  await rename(temporary, folder).catch(() => remove(temporary));
  return folder;
}

/** Starts a supervisor in a session of its own. If one is running after all, the new one exits. */
export async function launchSupervisor(redis: RedisProgram | undefined): Promise<ChildProcess> {
  const script = join(await privateCode(), 'supervisor.js');
  const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
  // Node reads these as it starts, which takes longer than all the rest, and only an outside Redis can need them.
  const authorities = outsideRedisUrl() && process.env['NODE_EXTRA_CA_CERTS'];
  const log = openSync(join(await makePrivateFolder(enginePath()), 'engine.log'), 'a', 0o600);
  const redisArguments = redis && !outsideRedisUrl() ? [redis.path, redis.libraryPath ?? ''] : [];
  const child = spawn(process.execPath, [...NODE_FLAGS.supervisor, script, ...redisArguments], {
    env: {
      ...Object.fromEntries(kept),
      NODE_EXTRA_CA_CERTS: authorities && resolve(authorities),
      STUDYQ_HOME: homePath(),
    },
    cwd: '/',
    detached: true,
    stdio: ['ignore', log, log],
  });
  closeSync(log);
  child.on('error', () => {});
  child.unref();
  return child;
}

/** Starts a supervisor without waiting for it. */
export async function startSupervisor(say: Say): Promise<ChildProcess> {
  // A fault in the setting is the user's to hear of, not the log's.
  chosenSilenceMs();
  if (outsideRedisUrl()) return launchSupervisor(undefined);
  const { provideRedis } = await import('./redis-install.ts');
  const [redis] = await Promise.all([provideRedis(say), privateCode()]);
  return launchSupervisor(redis);
}

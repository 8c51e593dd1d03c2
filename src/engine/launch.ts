import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { cp, readFile, rename } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Say } from '../errors.ts';
import { exists, remove, temporaryName } from '../system/files.ts';
import { chosenSilenceMs } from './heartbeat.ts';
import { homePath, makePrivateFolder } from './home.ts';
import { enginePath, outsideRedisUrl } from './record.ts';
import type { RedisProgram } from './redis-install.ts';

/** The engine outlives the shell that started it, and serves every study, so it takes little from that shell. */
export const KEPT_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|LANG|TZ|LD_LIBRARY_PATH|KRB5CCNAME|NODE_EXTRA_CA_CERTS|STUDYQ_(REDIS_URL|LOG_LEVEL|TAKEOVER_AFTER))$/;

/** The folder of the bundle that is running. */
export const CODE_FOLDER = dirname(fileURLToPath(import.meta.url));

/** A copy of this build, which an upgrade of the package cannot pull from under a running engine. */
export async function privateCode(): Promise<string> {
  const { build_id: build } = JSON.parse(await readFile(join(CODE_FOLDER, 'package.json'), 'utf8')) as {
    build_id: string;
  };
  const folder = join(await makePrivateFolder(homePath('code')), build);
  if (await exists(folder)) return folder;
  const temporary = temporaryName(folder);
  await cp(CODE_FOLDER, temporary, { recursive: true });
  await rename(temporary, folder).catch(() => remove(temporary));
  return folder;
}

/** Starts a supervisor in a session of its own. If one is running after all, the new one exits. */
export async function launchSupervisor(redis: RedisProgram | undefined): Promise<ChildProcess> {
  const script = join(await privateCode(), 'supervisor.mjs');
  const kept = Object.entries(process.env).filter(([name]) => KEPT_VARIABLES.test(name));
  const authorities = process.env['NODE_EXTRA_CA_CERTS'];
  const log = openSync(join(await makePrivateFolder(enginePath()), 'engine.log'), 'a', 0o600);
  const redisArguments = redis && !outsideRedisUrl() ? [redis.path, redis.libraryPath ?? ''] : [];
  const child = spawn(process.execPath, ['--max-semi-space-size=1', script, ...redisArguments], {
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
  return launchSupervisor(await provideRedis(say));
}

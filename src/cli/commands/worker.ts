import { runWorkers } from '../../../workers/host.ts';
import { connectToOutside, withEngine } from '../../engine/control.ts';
import { launchSupervisor } from '../../engine/launch.ts';
import { createLogger, type Logger } from '../../engine/log.ts';
import { outsideRedisUrl, redisUrl, supervisorIsAlive } from '../../engine/record.ts';
import type { RedisProgram } from '../../engine/redis-install.ts';
import { messageOf, required } from '../../errors.ts';
import type { Role } from '../../store/store.ts';
import { unique } from '../../values/collections.ts';

const LOOK_MS = 3000;

/** Nobody else would notice that the supervisor alone has died. A new one replaces this process too. */
function guardSupervisor(redis: RedisProgram, log: Logger): void {
  const supervisor = process.ppid;
  let misses = 0;
  const look = async (): Promise<void> => {
    // Looking twice lets somebody who is killing the whole engine get as far as this process.
    if (process.ppid === supervisor || ++misses < 2 || (await supervisorIsAlive())) return;
    log.warn('the supervisor has died, and is started again');
    await launchSupervisor(redis);
  };
  setInterval(
    () => void look().catch((error: unknown) => log.error({ error: messageOf(error) }, 'cannot start a supervisor')),
    LOOK_MS,
  );
}

export async function workerCommand(roles: Role[]): Promise<void> {
  const log = createLogger(roles.length === 1 ? roles.join() : 'workers');
  const warn = (message: string): void => log.warn(message);
  const supervised = process.env['STUDYQ_SUPERVISED'];
  const outside = outsideRedisUrl();
  if (supervised) guardSupervisor(JSON.parse(supervised) as RedisProgram, log);
  else if (outside) (await connectToOutside(outside, warn)).disconnect();
  else await withEngine(warn, () => Promise.resolve());
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  await runWorkers(unique(roles), required(await redisUrl(), "Redis's address"), log, stop.signal);
}

import { messageOf, type Say } from '../errors.ts';
import { activeKeys } from './home.ts';
import { outsideRedisUrl, supervisorIsAlive } from './record.ts';

/**
 * Starts an engine if studies are unfinished and none serves them. A command that only reads must still answer when
 * that fails, and must not pay for loading the Redis client when all is well.
 */
export async function reviveEngine(say: Say): Promise<void> {
  try {
    if ((await activeKeys()).length === 0 || (await supervisorIsAlive())) return;
    const { ensureServed, startSupervisor, withRunningRedis } = await import('./control.ts');
    if (!outsideRedisUrl()) {
      say('Studies are unfinished and no engine was running; starting it.');
      await startSupervisor(say);
    } else if (!(await withRunningRedis((store) => ensureServed(store, say).then(() => true)))) {
      say('The Redis that STUDYQ_REDIS_URL names does not answer, so unfinished studies are not moving.');
    }
  } catch (error) {
    say(`Unfinished studies are not moving, because the engine cannot start: ${messageOf(error)}`);
  }
}

// Each fault returns once it is mended, and throws if it found nothing to hit. `meanwhile` lets some trials end.
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 900_000;
const SUPERVISOR = '/supervisor[.]js';

export async function until(what, isSo) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await isSo()); await sleep(3000)) {
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}.`);
  }
}

const pidsOf = async (guest, pattern) => (await guest.try(`pgrep -u sweeper -f '${pattern}'`)).stdout.match(/\d+/g);
const hasRedis = async (guest) => (await pidsOf(guest, 'redis-server ')) !== null;

/** The engine that a command started ends with the session, so only the timer's counts. */
export const untilTimersEngine = (login) =>
  until("the timer's engine", async () => {
    const [pid] = (await pidsOf(login, SUPERVISOR)) ?? [];
    const isTimers = pid && (await login.try(`grep -q 'studyq.*[.]service' /proc/${pid}/cgroup`)).ok;
    return isTimers && hasRedis(login);
  });

export function faultsOf(centre) {
  const { server, login, compute } = centre;
  const restart = (guest, stop) => async (meanwhile) => {
    await guest[stop]();
    await meanwhile();
    await guest.boot();
    await untilTimersEngine(login);
  };

  return {
    async 'kill -9 of the workers and Redis'(meanwhile) {
      await meanwhile();
      const victims = await Promise.all([pidsOf(login, 'studyq[.]js worker'), pidsOf(login, 'redis-server ')]);
      if (victims.includes(null)) throw new Error('No engine runs on the login node.');
      await login.run(`kill -9 ${victims.flat().join(' ')}`);
    },
    "reboot of the engine's host": restart(login, 'shutDown'),
    "hard reset of the engine's host": restart(login, 'cutPower'),
    'hard reset of the NFS server': restart(server, 'cutPower'),
    async "partition of the engine's host, and a takeover by the other client"(meanwhile) {
      login.isPlugged = false;
      await meanwhile();
      await until('a takeover', async () => (await centre.studyq(compute, 'list')) && hasRedis(compute));
      login.isPlugged = true;
    },
  };
}

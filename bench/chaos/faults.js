// Each fault returns false if it found nothing to hit, and otherwise returns once it has been mended.
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { signalAll } from '../../test/support/login-nodes.mjs';
import { DISK_SIZE, SILENCE_MS } from './centre.js';

const WORKER = /studyq\.js worker /;
const REDIS = /^\S*(redis|valkey)-server /;
const SUPERVISOR = /supervisor\.js/;

const matching = (node, pattern) => node.processes().filter(({ command }) => pattern.test(command));

export function faultsOf(centre, random) {
  const pick = (items) => items[Math.floor(random() * items.length)];
  /** Some are over before anybody takes over, and some after. */
  const aWhile = () => sleep(random() * 1.5 * SILENCE_MS);
  const one = (pattern) => [pick(centre.nodes.flatMap((node) => matching(node, pattern)))].filter(Boolean);
  const owner = () => pick(centre.nodes.filter((node) => matching(node, REDIS).length > 0));
  const aNode = () => (random() < 0.5 && owner()) || pick(centre.nodes);

  const kill = (victims) => victims.length > 0 && (signalAll(victims, 'SIGKILL'), true);
  const freeze = async (victims) => {
    if (victims.length === 0) return false;
    signalAll(victims, 'SIGSTOP');
    await aWhile();
    signalAll(victims, 'SIGCONT');
    return true;
  };
  const busy = new Set();
  const alone = async (what, work) => {
    if (busy.has(what)) return false;
    busy.add(what);
    await work().finally(() => busy.delete(what));
    return true;
  };
  const controller = (harm, mend, wait) => () =>
    alone('controller', async () => {
      await centre.slurm(harm);
      await wait?.();
      await centre.slurm(mend);
    });

  async function partition(node) {
    node.unplug();
    await aWhile();
    node.plugIn();
  }

  function damageLog(node) {
    if (!node || busy.has('disk')) return false;
    const redis = matching(node, REDIS);
    const data = join(centre.variables.STUDYQ_HOME, 'engines', node.name, 'data');
    signalAll(redis, 'SIGSTOP');
    try {
      const logs = readdirSync(data, { recursive: true }).filter((name) => name.endsWith('.aof'));
      for (const log of logs) writeFileSync(join(data, log), 'noise\n'.repeat(20), { flag: 'r+' });
      return logs.length > 0;
    } catch {
      // Its supervisor is clearing the folder.
      return false;
    } finally {
      kill(redis);
    }
  }

  async function fillDisk() {
    const resize = (size) => execFileSync('mount', ['-o', `remount,size=${size}`, centre.disk]);
    const { blocks, bfree, bsize } = statfsSync(centre.disk);
    const filler = join(centre.disk, 'filler');
    resize((blocks - bfree) * bsize + 2 ** 24);
    try {
      writeFileSync(filler, Buffer.alloc(2 ** 26, 1));
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error;
    }
    await aWhile();
    resize(DISK_SIZE);
    rmSync(filler);
  }

  /** By name: how many of each are in one round, and the fault. */
  return {
    'kill -9 of a worker': [6, () => kill(one(WORKER))],
    'kill -9 of Redis': [4, () => kill(one(REDIS))],
    'kill -9 of a supervisor': [2, () => kill(one(SUPERVISOR))],
    'SIGSTOP of a worker': [4, () => freeze(one(WORKER))],
    'SIGSTOP of Redis': [2, () => freeze(one(REDIS))],
    'SIGSTOP of a whole node': [1, () => freeze(aNode().processes())],
    'crash of a whole node': [1, () => (aNode().crash(), true)],
    'damaged Redis log': [1, () => damageLog(owner())],
    'partition from the other nodes': [3, (node = aNode()) => alone(node, () => partition(node))],
    'partition from Slurm': [2, () => freeze(matching(aNode(), /^socat /))],
    takeover: [
      3,
      async (node = pick(centre.nodes.filter((each) => matching(each, REDIS).length === 0))) =>
        node !== undefined && (await centre.studyq(node, 'engine', 'takeover')).ok,
    ],
    'controller restart': [1, controller('stop-controller', 'start-controller')],
    'kill -9 of the controller': [1, controller('kill-controller', 'start-controller')],
    'SIGSTOP of the controller': [1, controller('pause-controller', 'resume-controller', aWhile)],
    'full disk': [1, () => alone('disk', fillDisk)],
  };
}

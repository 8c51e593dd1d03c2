// The engine's memory and Redis's slowest call while a million-point grid runs its last trials, finishes and is
// deleted; and how `trials` and `export` stream it. Usage: node bench/scale/million.mjs [SIDE [REAL_TRIALS]]
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inScratch } from '../support.mjs';
import {
  connectToEngine,
  enginePids,
  gridSpec,
  medianMs,
  megabytesOf,
  show,
  streamed,
  withFinishedTrials,
} from './support.mjs';

const [side = 100, real = 10_000] = process.argv.slice(2).map(Number);
const STUDY = 'studies/spec';

function largestFolder(folder) {
  const entries = readdirSync(folder, { withFileTypes: true });
  const inner = entries.filter((entry) => entry.isDirectory()).map(({ name }) => largestFolder(join(folder, name)));
  return Math.max(entries.length, ...inner);
}

await inScratch(gridSpec(side), async (studyq) => {
  await withFinishedTrials('spec.json', side ** 3 - real);
  studyq('engine', 'start');
  const pids = enginePids(studyq);
  const redis = connectToEngine();
  try {
    await redis.config('SET', 'slowlog-log-slower-than', 500, 'slowlog-max-len', 100_000);
    const idleMegabytes = megabytesOf(pids);
    await streamed('wait', STUDY);
    const peaks = pids.map((pid) => megabytesOf([pid], 'VmHWM').toFixed(0));
    const most = megabytesOf(pids, 'VmHWM').toFixed(0);
    show(
      "the sum of the engine's peaks",
      `${most} MB (${peaks.join(' + ')}); ${idleMegabytes.toFixed(0)} MB with no study`,
    );
    show('the largest directory', `${largestFolder(STUDY)} entries`);
    await sleep(3000);
    const left = (await redis.keys('*')).filter((key) => /\b[0-9a-f]{16}\b/.test(key));
    show('keys of the finished study in Redis', left.length);
    const [status, start] = medianMs(15, [() => studyq('status', STUDY), () => studyq('--version')]);
    show('status', `${(status / start).toFixed(2)}x the time of --version`);
    for (const command of [
      ['trials'],
      ['trials', '--json'],
      ['trials', '--top', '10'],
      ['export'],
      ['export', '--format', 'jsonl'],
    ]) {
      const { firstMs, megabytes, seconds } = await streamed(...command, STUDY);
      show(
        command.join(' '),
        `first output ${firstMs.toFixed(0)} ms, all ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`,
      );
    }
    studyq('delete', STUDY, '--yes');
    const slowest = Math.max(500, ...(await redis.slowlog('GET', -1)).map(([, , microseconds]) => microseconds));
    show("Redis's slowest call, deleting included", `at most ${(slowest / 1000).toFixed(1)} ms`);
  } finally {
    redis.disconnect();
  }
});

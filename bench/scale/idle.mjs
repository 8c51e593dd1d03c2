// The share of a core that the whole engine takes while it waits for long jobs.
// Usage: node bench/scale/idle.mjs [SECONDS] [STUDIES]
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from '../../dist/index.mjs';
import { standInSlurm } from '../stand-in-slurm.mjs';
import { inScratch } from '../support.mjs';
import { cpuSecondsOf, enginePids, gridSpec, megabytesOf, show, untilStatus } from './support.mjs';

const SECONDS = Number(process.argv[2] ?? 60);
const STUDIES = Number(process.argv[3] ?? 0);
const SLEEP = ['sh', '-c', 'exec sleep 3600', '{flags}'];
/** Each of many studies writes its first table a while after it was enqueued. */
const SETTLE_MS = 60_000 + 100 * STUDIES;

async function measure(what, spec, inFlight, others = 0) {
  await inScratch(spec, async (studyq) => {
    if (spec.site === 'slurm') standInSlurm(0, { max_jobs: Math.max(inFlight, others >> 1) });
    studyq('enqueue', 'spec.json');
    try {
      const small = { ...gridSpec(1), command: spec.command, site: spec.site };
      for (let i = 0; i < others; i++) await createClient().enqueue({ ...small, name: `small-${i}` });
      await untilStatus(studyq, 'spec', ({ counts }) => counts.queued + counts.running >= inFlight);
      const pids = enginePids(studyq);
      await sleep(SETTLE_MS);
      const before = pids.map((pid) => cpuSecondsOf([pid]));
      await sleep(1000 * SECONDS);
      const shares = pids.map((pid, i) => (100 * (cpuSecondsOf([pid]) - before[i])) / SECONDS);
      const total = shares.reduce((sum, share) => sum + share);
      const parts = shares.map((share) => share.toFixed(2)).join(' + ');
      show(what, `${total.toFixed(2)}% of a core (${parts}), ${megabytesOf(pids).toFixed(0)} MB`);
    } finally {
      // No other may start when the first has gone.
      for (let i = 0; i < others; i++) await createClient().pause(`small-${i}`);
      studyq('cancel', 'spec');
    }
  });
}

const spec = gridSpec(100, { command: SLEEP });
if (STUDIES > 0) {
  const one = gridSpec(1, { command: SLEEP });
  await measure(`${STUDIES} studies behind one local job`, { ...one, resources: { cpus: 4096 } }, 1, STUDIES);
  await measure(`${STUDIES} studies, half of them queued on Slurm`, { ...one, site: 'slurm' }, 1, STUDIES);
} else {
  await measure('2 local jobs of a million-point grid', { ...spec, search: { parallel: 2 } }, 2);
  await measure('1,000 jobs of it with a stand-in for Slurm', { ...spec, site: 'slurm' }, 1000);
}

// The share of a core that the whole engine takes while it waits for long jobs. Usage: node bench/scale/idle.mjs [SECONDS]
import { setTimeout as sleep } from 'node:timers/promises';
import { standInSlurm } from '../stand-in-slurm.mjs';
import { inScratch } from '../support.mjs';
import { cpuSecondsOf, enginePids, gridSpec, megabytesOf, show, untilStatus } from './support.mjs';

const SECONDS = Number(process.argv[2] ?? 60);
const SETTLE_MS = 60_000;

async function measure(what, spec, inFlight) {
  await inScratch(spec, async (studyq) => {
    if (spec.site === 'slurm') standInSlurm(0, { max_jobs: inFlight });
    studyq('enqueue', 'spec.json');
    try {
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
      studyq('cancel', 'spec');
    }
  });
}

const spec = gridSpec(100, { command: ': {flags}; exec sleep 3600' });
await measure('2 local jobs of a million-point grid', { ...spec, search: { parallel: 2 } }, 2);
await measure('1,000 jobs of it with a stand-in for Slurm', { ...spec, site: 'slurm' }, 1000);

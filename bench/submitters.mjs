// Submissions a second by three submitters beside one, with arrays off and a scheduler that takes 500 ms a call.
// Usage: node bench/submitters.mjs
import { spawn } from 'node:child_process';
import { standInSlurm, until } from './stand-in-slurm.mjs';
import { inScratch, STUDYQ } from './support.mjs';

const CALLS_EACH = 50;

async function rateOf(submitters) {
  const calls = CALLS_EACH * submitters;
  let rate;
  await inScratch(
    { command: ['true', '{x}'], site: 'slurm', params: { x: { low: 1, high: calls, type: 'int' } } },
    async (studyq) => {
      const slurm = standInSlurm(0.5, { max_array: 1 });
      studyq('engine', 'start');
      // The engine has one of its own.
      const others = Array.from({ length: submitters - 1 }, () =>
        spawn(process.execPath, [STUDYQ, 'worker', 'submitter'], { stdio: 'ignore' }),
      );
      try {
        await until(() => JSON.parse(studyq('engine', 'status', '--json')).processes.length === 2 + submitters);
        studyq('enqueue', 'spec.json');
        const start = Date.now();
        await until(() => slurm.calls().length >= calls);
        rate = calls / ((slurm.calls().at(-1) - start) / 1000);
      } finally {
        for (const other of others) other.kill('SIGKILL');
      }
    },
  );
  return rate;
}

const [one, three] = [await rateOf(1), await rateOf(3)];
console.log(`one submitter     ${one.toFixed(2)} a second`);
console.log(`three submitters  ${three.toFixed(2)} a second  ${(three / one).toFixed(2)}x`);

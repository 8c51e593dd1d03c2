// No-op trials on Slurm, as an array and packed, beside a bare job array. Given a Python that has submitit, that too.
// Usage: node bench/slurm-grid.mjs [TRIALS] [PYTHON]
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inScratch, seconds } from './support.mjs';

const trials = Number(process.argv[2] ?? 1000);
const python = process.argv[3];
const COMMANDS = ['sbatch', 'squeue', 'sacct'];
const run = (file, ...args) => execFileSync(file, args, { encoding: 'utf8' }).trim();

const SUBMITIT = `
import submitit
executor = submitit.AutoExecutor('submitit')
executor.update_parameters(slurm_array_parallelism=${trials})
for job in executor.map_array(abs, range(${trials})): job.result()`;

function countCalls() {
  mkdirSync('spies');
  for (const command of COMMANDS) {
    const script = `#!/bin/sh\necho ${command} >> '${process.cwd()}/calls'\nexec '${run('which', command)}' "$@"\n`;
    writeFileSync(`spies/${command}`, script, { mode: 0o755 });
  }
  process.env.PATH = `${process.cwd()}/spies:${process.env.PATH}`;
  return () => {
    const calls = readFileSync('calls', 'utf8').split('\n');
    writeFileSync('calls', '');
    return COMMANDS.map((command) => `${calls.filter((call) => call === command).length} ${command}`).join(', ');
  };
}

await inScratch(
  { command: ['true', '{x}'], site: 'slurm', params: { x: { low: 1, high: trials, type: 'int' } } },
  async (studyq) => {
    for (const verb of ['start', 'stop']) studyq('engine', verb);
    const bare = await seconds(async () => {
      const name = `bare-${process.pid}`;
      run('sbatch', `--job-name=${name}`, `--array=0-${trials - 1}`, '--output=/dev/null', '--wrap=true');
      while (run('squeue', '--noheader', `--name=${name}`) !== '') await sleep(250);
    });
    console.log(`bare array  ${bare.toFixed(1)} s`);
    const calls = countCalls();
    const measure = async (label, work) => {
      const taken = await seconds(work);
      const ratios = `${(taken / bare).toFixed(2)}x the time, ${(bare / taken).toFixed(2)}x the rate`;
      console.log(`${label.padEnd(12)}${taken.toFixed(1)} s  ${ratios}; ${calls()}`);
      studyq('engine', 'stop');
    };
    await measure('array', () => studyq('enqueue', 'spec.json', '--wait'));
    await measure('packed', () => studyq('enqueue', 'spec.json', 'name=packed', 'pack.slots=4', '--wait'));
    if (python) await measure('submitit', () => run(python, '-c', SUBMITIT));
  },
);

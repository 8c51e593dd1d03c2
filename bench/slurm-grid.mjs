// A grid of no-op trials on Slurm beside a bare job array, counting scheduler calls. Usage: node bench/slurm-grid.mjs [TRIALS]
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inScratch, seconds } from './support.mjs';

const trials = Number(process.argv[2] ?? 1000);
const COMMANDS = ['sbatch', 'squeue', 'sacct'];
const run = (file, ...args) => execFileSync(file, args, { encoding: 'utf8' }).trim();

await inScratch(
  { command: ['true'], site: 'slurm', params: { x: { low: 1, high: trials, type: 'int' } } },
  async (studyq) => {
    const bare = await seconds(async () => {
      const name = `bare-${process.pid}`;
      run('sbatch', `--job-name=${name}`, `--array=0-${trials - 1}`, '--output=/dev/null', '--wrap=true');
      while (run('squeue', '--noheader', `--name=${name}`) !== '') await sleep(250);
    });

    mkdirSync('spies');
    for (const command of COMMANDS) {
      const script = `#!/bin/sh\necho ${command} >> '${process.cwd()}/calls'\nexec '${run('which', command)}' "$@"\n`;
      writeFileSync(`spies/${command}`, script, { mode: 0o755 });
    }
    process.env.PATH = `${process.cwd()}/spies:${process.env.PATH}`;
    studyq('engine', 'start');
    const ours = await seconds(() => studyq('enqueue', 'spec.json', '--wait'));

    const calls = readFileSync('calls', 'utf8').split('\n');
    console.log(`bare array  ${bare.toFixed(1)} s\nstudyq      ${ours.toFixed(1)} s  ${(ours / bare).toFixed(2)}x`);
    console.log(COMMANDS.map((command) => `${calls.filter((call) => call === command).length} ${command}`).join(', '));
  },
);

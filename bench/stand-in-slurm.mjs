// Slurm's commands with a folder for a queue, so that a benchmark decides how long a call takes and when jobs run.
import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pMap from 'p-map';

const sbatch = (seconds) => `
for word; do
  case $word in --job-name=*) name=\${word#*=} ;; --array=*) last=\${word##*-} ;; esac
done
sleep ${seconds}
id=\${EPOCHREALTIME//[!0-9]/}
if [[ $last ]]; then jobs=$(seq -f "\${id}_%g" 0 "$last"); else jobs=$id; fi
for job in $jobs; do echo "$job|PENDING||Priority|$name"; done >"new/$id"
echo "$word" >"scripts/$id"
mv "new/$id" queue/
echo "$id" | tee -a calls`;

export async function until(holds) {
  while (!holds()) await sleep(20);
}

/** Puts the commands first on PATH. `settings` is the site's entry. */
export function standInSlurm(callSeconds, settings) {
  const folder = resolve('slurm');
  for (const name of ['bin', 'new', 'queue', 'scripts']) mkdirSync(`${folder}/${name}`, { recursive: true });
  const commands = {
    sbatch: sbatch(callSeconds),
    squeue: 'cat queue/* 2>/dev/null; true',
    sacct: 'echo "Slurm accounting storage is disabled" >&2; exit 1',
    scancel: 'true',
  };
  for (const [name, text] of Object.entries(commands)) {
    writeFileSync(`${folder}/bin/${name}`, `#!/bin/bash\ncd '${folder}'\n${text}\n`, { mode: 0o755 });
  }
  writeFileSync('sites.json', JSON.stringify({ slurm: settings }));
  Object.assign(process.env, { PATH: `${folder}/bin:${process.env.PATH}`, STUDYQ_SITES: resolve('sites.json') });
  const lines = (file) =>
    readFileSync(`${folder}/${file}`, { encoding: 'utf8', flag: 'a+' }).split('\n').filter(Boolean);
  const queued = () => readdirSync(`${folder}/queue`).sort();
  return {
    /** When each call to sbatch returned, in milliseconds. */
    calls: () => lines('calls').map((microseconds) => microseconds / 1000),
    inFlight: () => queued().flatMap((id) => lines(`queue/${id}`)).length,
    /** Really runs the scripts of the oldest array, and returns how many there were. */
    async runOldest() {
      await until(() => queued().length > 0);
      const [id] = queued();
      const jobs = lines(`queue/${id}`);
      const run = (_, index) => {
        const variables = { SLURM_JOB_ID: id, SLURM_ARRAY_JOB_ID: id, SLURM_ARRAY_TASK_ID: index };
        return promisify(execFile)('bash', lines(`scripts/${id}`), { env: { PATH: process.env.PATH, ...variables } });
      };
      await pMap(jobs, run, { concurrency: 8 });
      rmSync(`${folder}/queue/${id}`);
      return jobs.length;
    },
  };
}

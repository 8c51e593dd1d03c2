// What a trial that prints gigabytes, or reports a million steps, costs the other trials of its study: each figure is
// beside the same with a quiet trial in its place. Usage: node bench/scale/loud.mjs [GIGABYTES]
import { execSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../stand-in-slurm.mjs';
import { inScratch, median, seconds } from '../support.mjs';
import { compare, enginePids, json, medianMs, megabytesOf, show, untilStatus } from './support.mjs';

const bytes = Number(process.argv[2] ?? 2) * 1e9;
const OTHERS = 12;

/** Written beforehand and moved into place, so that only studyq's part is measured, and not the trial's own. */
const OUTPUTS = {
  quiet: ['log', 'echo loss=0'],
  lines: ['log', `yes 'epoch 3 batch 17 of 4000, 412 samples a second' | head -c ${bytes}; echo; echo loss=0`],
  'one line': ['log', `head -c ${bytes} /dev/zero | tr '\\0' .; echo loss=0`],
  'a million steps': ['metrics.jsonl', `seq 1000000 | sed 's/.*/{"step": &, "loss": 0}/'`],
};

/** Trial 0 is the loud one. Of the others, each odd one is bad, and runs until it is stopped. */
function specOf(ending) {
  const report = (loss) => (ending === 'log' ? `echo loss=${loss}` : `echo '{"loss": ${loss}}' >> "$STUDYQ_METRICS"`);
  return {
    command: `if (({x} == 0)); then mv output "$STUDYQ_DIR/../attempt-1.${ending}"; touch loud; exit; fi
      until [ -e loud ]; do sleep 0.05; done
      if (({x} > 4 && {x} % 2)); then ${report('{x}')}; sleep 600; else for step in 1 2; do ${report('-{x}')}; done; fi`,
    site: 'local',
    params: { x: { low: 0, high: OTHERS, type: 'int' } },
    objective: { minimize: 'loss' },
    metrics: ending === 'log' ? { loss: 'loss=(\\S+)' } : {},
    early_stopping: { rule: 'median', min_trials: 2, min_step: 1 },
    search: { parallel: 2 },
  };
}

let quiet;
for (const [name, [ending, make]] of Object.entries(OUTPUTS)) {
  await inScratch({}, async (studyq) => {
    writeFileSync('spec.json', JSON.stringify(specOf(ending)));
    execSync(`{ ${make}; } > output && sync output`);
    studyq('enqueue', 'spec.json');
    await until(() => existsSync('loud'));
    const times = { status: [], logs: [] };
    const hasEnded = ({ trial, state }) => trial === 0 || state === 'succeeded' || state === 'stopped';
    const start = Date.now();
    for (let trials = []; trials.length <= OTHERS || !trials.every(hasEnded); trials = json(studyq, 'trials', 'spec')) {
      await sleep(300);
      times.status.push(await seconds(() => studyq('status', 'spec')));
    }
    const others = Date.now() - start;
    const [logs] = medianMs(5, [() => studyq('logs', 'spec', '2')]);
    await untilStatus(studyq, 'spec', ({ state }) => state === 'finished');
    const [loud, ...rest] = json(studyq, 'trials', 'spec');
    if (loud.metrics.loss !== 0 || !rest.some(({ state }) => state === 'stopped')) {
      throw new Error('A result is wrong.');
    }
    const figures = { others, status: 1000 * median(times.status), logs };
    quiet ??= figures;
    if (name === 'quiet') return;
    show(`${name}: the others end or are stopped`, compare(others, quiet.others));
    for (const command of ['status', 'logs']) show(`  ${command}`, compare(figures[command], quiet[command]));
    const megabytes = megabytesOf(enginePids(studyq), 'VmHWM').toFixed(0);
    show('  its own result', `after ${((Date.now() - start) / 1000).toFixed(0)} s; the engine's peak ${megabytes} MB`);
  });
}

// What early stopping saves and what a schedule gains, through the built command and a real engine.
// Usage: node bench/search/schedules.mjs asha|median|rank|pbt [SEEDS] [key=value ...]
// The stopping rules need scikit-learn in $PYTHON (default python3). The overrides go to both sides.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { inScratch, median } from '../support.mjs';

const [subject = 'asha', seeds = '5', ...overrides] = process.argv.slice(2);
const python = process.env.PYTHON ?? 'python3';
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const least = (trials, metric) => Math.min(...trials.map(({ metrics }) => metrics[metric]));

/** Runs a study to its end, and returns the trials that succeeded. */
function run(studyq, name, spec) {
  writeFileSync(`${name}.json`, JSON.stringify({ ...spec, name, site: 'local' }));
  studyq('enqueue', `${name}.json`, ...overrides, '--wait');
  return JSON.parse(studyq('trials', name, '--json')).filter(({ state }) => state === 'succeeded');
}

function stopping(studyq, seed) {
  const [trials, epochs] = [60, 30];
  const train = (name, { pause, ...search }, more = {}) => {
    const params = {
      lr: { low: 1e-4, high: 1, log: true },
      momentum: { low: 0, high: 0.99 },
      decay: { low: 1e-6, high: 0.1, log: true },
      width: { low: 8, high: 128, type: 'int', log: true },
      batch: [16, 32, 64, 128],
      data: resolve('digits.npy'),
      log: resolve(`${name}.log`),
      epochs,
      pause,
    };
    const complete = run(studyq, name, {
      command: [python, inRepository('bench/search/schedules_digits.py')],
      params,
      objective: { minimize: 'loss' },
      search: { algorithm: 'random', seed, parallel: 8, ...search },
      environment: { variables: { OMP_NUM_THREADS: '1' } },
      ...more,
    });
    // The log has a line for every epoch that any trial ran, those that it ran while being stopped included.
    const log = readFileSync(params.log, 'utf8').trim().split('\n').map(Number);
    return { log, complete: complete.map((one) => ({ ...one, spent: log.lastIndexOf(one.trial) + 1 })) };
  };
  const plain = train(`plain-${seed}`, { trials, pause: 0 });
  const early = train(`early-${seed}`, { trials: 2 * trials, pause: 0.5 }, { early_stopping: { rule: subject } });
  const goal = least(plain.complete, 'loss');
  const reached = early.complete.filter(({ metrics }) => metrics.loss <= goal).map(({ spent }) => spent);
  return {
    'loss without': goal,
    'loss with, same trials': least(
      early.complete.filter(({ trial }) => trial < trials),
      'loss',
    ),
    'share of steps, same trials': early.log.filter((trial) => trial < trials).length / plain.log.length,
    'share of steps to equal it': Math.min(...reached) / plain.log.length,
  };
}

function schedule(studyq, seed) {
  const example = parse(readFileSync(inRepository('examples/pbt/study.yaml'), 'utf8'));
  const { population, generations } = example.search.options;
  const spec = { ...example, command: [python, inRepository('examples/pbt/train.py')] };
  const evolved = run(studyq, `pbt-${seed}`, { ...spec, search: { ...spec.search, seed } });
  const fixed = (points) => {
    const params = { lr: { ...spec.params.lr, points }, steps: spec.params.steps * generations };
    return least(run(studyq, `fixed-${points}-${seed}`, { ...spec, params, search: { seed } }), 'error');
  };
  return {
    pbt: least(
      evolved.filter(({ params }) => params.generation === generations),
      'error',
    ),
    'best fixed, equal compute': fixed(population),
    'best fixed, 5x the compute': fixed(5 * population),
  };
}

await inScratch({}, (studyq) => {
  const save =
    'import numpy, sklearn.datasets as d; numpy.save("digits", numpy.column_stack(d.load_digits(return_X_y=True)))';
  if (subject !== 'pbt') execFileSync(python, ['-c', save]);
  const rows = [];
  const show = (label, values) => console.log([label, ...values.map((value) => value.toPrecision(3))].join('\t'));
  for (let seed = 0; seed < Number(seeds); seed++) {
    const row = (subject === 'pbt' ? schedule : stopping)(studyq, seed);
    if (seed === 0) console.log(['seed', ...Object.keys(row)].join('\t'));
    rows.push(Object.values(row));
    show(seed, rows[seed]);
  }
  show(
    'median',
    rows[0].map((_, column) => median(rows.map((row) => row[column]))),
  );
});

// CPU milliseconds per suggestion beside Optuna's, with ten floats and three trials pending.
//
//   node bench/search/speed.mjs PYTHON
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { median } from '../support.mjs';
import { float, range, sum } from './problems/parts.mjs';
import { cpuSeconds, optimizerFor, PENDING } from './study.mjs';

const REPEATS = 41;
const CASES = [
  ['tpe', 1000, 'tpe'],
  ['tpe', 10_000, 'tpe'],
  ['gp', 100, 'gp'],
  ['gp', 300, 'gp'],
  ['auto', 10_000, 'tpe'],
];

const names = range(10).map((i) => `x${i}`);
const space = Object.fromEntries(names.map((name) => [name, float(0, 1)]));
const lossOf = (params) => sum(Object.values(params).map((x) => (x - 0.3) ** 2 + 0.05 * Math.sin(12 * x)));

/** The first time is that of a sampler that has cached nothing, as after a restart. */
async function ours(algorithm, history) {
  const stages = [{ algorithm: 'random', trials: history }, { algorithm }];
  const optimizer = optimizerFor(space, { algorithm: 'chain', options: { stages }, trials: 2 * history });
  const tell = ({ trial, params }) => optimizer.tell(trial, { loss: lossOf(params) });
  for (let i = 0; i < history; i++) await tell(await optimizer.ask());
  const [pending, times] = [[], []];
  while (times.length < PENDING - 1 + REPEATS) {
    const started = cpuSeconds();
    pending.push(await optimizer.ask());
    times.push(1000 * (cpuSeconds() - started));
    if (pending.length === PENDING) await tell(pending.shift());
  }
  return times;
}

function theirs(python, sampler, history) {
  const script = fileURLToPath(new URL('optuna_reference.py', import.meta.url));
  const args = [script, 'latency', '--sampler', sampler, '--history', history, '--repeats', REPEATS];
  return Number(execFileSync(python, args, { encoding: 'utf8', env: { ...process.env, OMP_NUM_THREADS: '1' } }));
}

const [python = 'python3'] = process.argv.slice(2);
console.log('| algorithm | results | median | mean | first | slowest | Optuna, median | ratio of medians |');
console.log(`${'| --- '.repeat(8)}|`);
for (const [algorithm, history, sampler] of CASES) {
  const times = await ours(algorithm, history);
  const [steady, peer] = [times.slice(PENDING - 1), theirs(python, sampler, history)];
  const figures = [median(steady), sum(steady) / REPEATS, times[0], Math.max(...times)].map((ms) => ms.toFixed(1));
  const cells = [
    algorithm,
    history,
    ...figures,
    `${peer.toFixed(1)} (${sampler})`,
    `${(peer / median(steady)).toFixed(1)}x`,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}

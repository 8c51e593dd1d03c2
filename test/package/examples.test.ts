import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/system/programs.ts';
import { outcomes, useLab } from '../support/lab.ts';

const lab = useLab();
const hasPython = process.env.CI || findProgram('python3', process.env);

async function runExample(name, spec, ...overrides) {
  const cwd = join(lab.root, `${name}-${spec}`);
  cpSync(join('examples', name), cwd, { recursive: true, filter: (path) => !path.endsWith('/studies') });
  const { exitCode, stderr } = await lab.studyq(['enqueue', spec, 'site=local', ...overrides, '--wait'], { cwd });
  expect(exitCode, stderr).toBe(0);
  const json = async (command) => JSON.parse((await lab.studyq([command, spec, '--json'], { cwd })).stdout);
  return { best: await json('best'), trials: await json('trials') };
}

test.concurrent('the quick start learns its spirals', async () => {
  const { best } = await runExample('quickstart', 'study.yaml', 'search.trials=12');
  expect(best.metrics.accuracy).toBeGreaterThan(0.95);
});

test.runIf(hasPython).concurrent('the Python example finds a degree that fits', async () => {
  const { best } = await runExample('python', 'study.toml', 'params.penalty=0.01');
  expect(best.params.degree).toBeGreaterThan(3);
  expect(best.metrics.test_error).toBeLessThan(0.06);
});

const probe = ['-c', 'import optuna, sys; print(sys.executable, end="")'];
const python = process.env.CI ? resolve('.ci/tools/bin/python') : spawnSync('python3', probe).stdout?.toString();

test.runIf(python).concurrent('the Optuna bridge carries a study with conditions and steps', async () => {
  const { trials } = await runExample(
    'optuna',
    'study.yaml',
    'search.trials=16',
    'search.parallel=8',
    `search.options.command=${python} bridge.py`,
  );
  const distances = trials.map(({ params }) => Math.abs(Math.log10(params.lr) + 3));
  expect(new Set(distances).size).toBe(16);
  expect(trials.every(({ params }) => (params.optimizer === 'sgd') === 'momentum' in params)).toBe(true);
});

test.runIf(hasPython).concurrent('the Python example with the client reports what it returns', async () => {
  const { best } = await runExample('python', 'tune.yaml', 'params.degree=7', 'params.penalty=0.01');
  expect(best.metrics.test_error).toBeLessThan(0.1);
});

test.runIf(hasPython).concurrent('the checkpointing example, cut into jobs, ends where one job would', async () => {
  const overrides = ['params.lr=0.01', 'params.steps=300', 'resources.time=10m', 'resources.warn_before=594s'];
  const { trials } = await runExample('checkpointing', 'study.yaml', ...overrides);
  expect(outcomes(trials[0]).join(' ')).toMatch(/^(checkpointed )+succeeded$/);
  expect(trials[0].metrics.loss).toBeCloseTo(9 * 0.98 ** 600, 10);
});

test.runIf(hasPython).concurrent.each([
  ['halving', ['search.trials=6'], 27],
  ['pbt', ['search.options.population=2', 'search.options.generations=3'], 900],
])('the %s example goes on from its checkpoints', async (name, overrides, lastStep) => {
  const { trials } = await runExample(name, 'study.yaml', ...overrides);
  expect(trials.at(-1).metrics.step).toBe(lastStep);
});

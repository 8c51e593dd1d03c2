// What users stored with a release must open in every later one. Never edit or regenerate a fixture: add another.
// Each holds a project, its STUDYQ_HOME and what the commands printed then, without job scripts and derived files.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ownLab } from '../support/lab.ts';

const FIXTURES = join(import.meta.dirname, '../fixtures/stored');
const WRITTEN_IN = '/tmp/stored';
const WRITTEN_ON = 'login1';

const keyOf = (uid, directory) => createHash('sha256').update(`${uid}\n${directory}`).digest('hex').slice(0, 16);

/** Copies a fixture into the lab, as it would read had it been written there and on this host. */
function restore(fixture, lab) {
  const swaps = [
    [WRITTEN_IN, lab.root],
    [WRITTEN_ON, hostname()],
  ];
  for (const name of readdirSync(join(fixture, 'project/out'))) {
    const { uid } = JSON.parse(readFileSync(join(fixture, 'project/out', name, 'identity.json'), 'utf8'));
    // Git keeps no empty folder.
    mkdirSync(join(lab.root, 'project/out', name, 'inbox'), { recursive: true, mode: 0o700 });
    swaps.push([WRITTEN_IN, lab.root].map((root) => keyOf(uid, join(root, 'project/out', name))));
  }
  const moved = (text) => swaps.reduce((so, [from, to]) => so.replaceAll(from, to), text);
  for (const name of readdirSync(fixture, { recursive: true })) {
    if (!statSync(join(fixture, name)).isFile()) continue;
    const path = join(lab.root, moved(name));
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, moved(readFileSync(join(fixture, name), 'utf8')), { mode: 0o600 });
  }
  const json = async (...args) => {
    const { stdout, stderr, exitCode } = await lab.studyq([...args, '--json'], { cwd: join(lab.root, 'project') });
    expect(exitCode, stderr + stdout).toBe(0);
    return JSON.parse(stdout);
  };
  const read = (name) => readFileSync(join(lab.root, name), 'utf8');
  return { json, read, expected: (name) => JSON.parse(read(`expected/${name}.json`)) };
}

const hasFinishedStudy = (format) => existsSync(join(FIXTURES, format, 'project/finished.yaml'));

describe.for(readdirSync(FIXTURES).filter(hasFinishedStudy))('%s', (format) => {
  const fixture = join(FIXTURES, format);

  test('a finished study shows all that it did, with or without its checkpoint', async (context) => {
    const { json, read, expected } = restore(fixture, ownLab(context));
    expect(await json('status', 'finished')).toMatchObject(expected('status'));
    expect(await json('trials', 'finished')).toMatchObject(expected('trials'));
    expect(await json('best', 'finished')).toMatchObject(expected('best'));
    expect(await json('logs', 'finished', '0')).toMatchObject(expected('logs'));
    expect(await json('export', 'finished', '--rows', 'steps')).toMatchObject(expected('steps'));
    await json('report', 'finished', '--output', 'finished.html');
    expect(read('project/finished.html')).toContain(expected('best').command.split(' ')[1]);
    expect(await json('recover', 'out/finished')).toMatchObject(expected('status'));
  });

  if (!existsSync(join(fixture, 'project/unfinished.yaml'))) return;

  test('a study that was left half done collects what ended meanwhile, and runs only the rest', async (context) => {
    const { json, read, expected } = restore(fixture, ownLab(context));
    const before = expected('unfinished-trials').filter(({ state }) => state === 'succeeded');
    expect(await json('wait', 'unfinished')).toMatchObject({ state: 'finished', counts: { succeeded: 6 } });
    expect((await json('enqueue', 'unfinished.yaml')).action).toMatch(/attached|changed/);
    const trials = await json('trials', 'unfinished');
    expect(trials.slice(0, 2)).toMatchObject(before);
    expect(trials.map(({ metrics }) => metrics.loss)).toEqual(trials.map(({ params }) => params.x));
    expect(read('project/starts').trim().split('\n')).toEqual(['0.1', '1.1', '2.1', '3.1', '4.1', '5.1']);
  });
});

// When its engine was killed, trials 0 to 2 had ended, 1 after a retry. Then 3 ended, 4 died with its machine, and 5 and 6 waited.
test('a study whose engine was killed finishes, with its code still live, and its follower goes on', async (context) => {
  const lab = ownLab(context);
  const { json, read, expected } = restore(join(FIXTURES, 'format-1-halfway'), lab);
  writeFileSync(join(lab.root, 'project/train.py'), read('project/train.py').replace('EDITION = 1', 'EDITION = 2'));
  expect(await json('wait', 'halfway')).toMatchObject({ state: 'finished', best: { trial: 4, params: { width: 4 } } });
  expect(await json('wait', 'follower')).toMatchObject({ state: 'finished', counts: { succeeded: 1 } });

  const trials = await json('trials', 'halfway');
  expect(trials.slice(0, 3)).toMatchObject(expected('halfway-trials').slice(0, 3));
  expect(trials.map(({ params }) => params.width)).toEqual([6, 1, 2, 3, 4, 5, 7]);
  expect(trials.map(({ metrics }) => metrics.loss)).toEqual([1, 1.5, 1, 0.5, 0, 0.5, 1.5]);
  expect(trials.map(({ metrics }) => metrics.edition)).toEqual([1, 1, 1, 1, 2, 2, 2]);
  expect(trials[4].attempts.map(({ outcome }) => outcome)).toEqual(['node_failed', 'succeeded']);
  const starts = read('project/starts').trim().split('\n');
  expect(starts.at(-1)).toBe('follower.1');
  expect(starts.slice(0, -1).sort()).toEqual(['0.1', '1.1', '1.2', '2.1', '3.1', '4.1', '4.2', '5.1', '6.1']);
  const hasModel = ({ trial }) => existsSync(join(lab.root, `project/out/halfway/trials/0-999/${trial}/work/model`));
  expect(trials.filter(hasModel).map(({ trial }) => trial)).toEqual([4]);
});

import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { logOf } from '../environment/support.ts';
import { gate, outcomes, useLab } from '../support/lab.ts';
import { commit, write } from './repository.ts';

const lab = useLab();

const version = (text) => ({
  'run.sh': `#!/bin/bash\necho ${text}`,
  'bin/tool': `#!/bin/bash\necho ${text}`,
  'lib/module': `${text}\n`,
  'env.sh': `export SOURCED=${text}`,
});

test.concurrent.for([{ git: true }, { snapshot: true }])('with %j, edits do not reach queued trials', async (code) => {
  const firstIn = (name) => `cat "\${${name}%%:*}/module"`;
  const reads = ['./run.sh', 'tool', 'echo $SOURCED', '"$STUDYQ_CODE/run.sh"'];
  const command = [...reads, ...['PYTHONPATH', 'NODE_PATH', 'PERL5LIB'].map(firstIn), 'built'].join('; ');
  const study = lab.study({}, { files: { ...version('old'), '.gitignore': 'built' } });
  // Centres often make home a link, so search paths spell the project differently from its real path.
  const link = `${study.folder}-link`;
  symlinkSync(study.folder, link);
  Object.assign(study.env, { PATH: `${study.path('bin')}:${lab.variables.PATH}`, PYTHONPATH: `${link}/lib` });
  const environment = {
    source: 'env.sh',
    variables: { NODE_PATH: study.path('lib') },
    setup: `export PERL5LIB=${study.path('lib')}`,
  };
  study.setSpec({ command, code, environment, before: gate(study.path('go')) });
  study.write('bin/built', '#!/bin/bash\necho ignored');
  const hash = commit(study.folder);
  await study.enqueue();
  commit(study.folder, version('new'));
  study.open();
  expect(logOf((await study.finish())[0])).toBe(`${'old\n'.repeat(7)}ignored\n`);
  expect((await study.status()).code).toEqual({ commit: hash, dirty: false, frozen: true });
});

test.concurrent('a spec in a subfolder runs in that folder of the clone, with a warning on standard error', async () => {
  const study = lab.study({}, { files: { 'sub/run.sh': version('old')['run.sh'] } });
  study.write('sub/spec.json', { name: study.name, site: 'local', command: './run.sh', code: { git: true } });
  commit(study.folder);
  study.write('sub/run.sh', version('new')['run.sh']);
  const { stderr, exitCode } = await study.run(['enqueue', 'sub/spec.json', '--wait']);
  expect([stderr, exitCode]).toEqual([expect.stringContaining('uncommitted changes (sub/run.sh)'), 0]);
  expect(logOf((await study.trials())[0])).toBe('old\n');
});

test.concurrent('retry keeps the code and the environment, and takes new ones with --refresh', async () => {
  const spec = { command: './run.sh {x}', params: { x: [0, 1] }, code: { git: true } };
  const study = lab.study(spec, { env: { WORD: 'old' } });
  commit(study.folder, { 'run.sh': '#!/bin/bash\necho "broken $WORD"; exit $1' });
  await study.runToEnd(3);
  const mended = commit(study.folder, { 'run.sh': '#!/bin/bash\necho "mended $WORD"' });
  write(study.folder, { 'run.sh': '#!/bin/bash\necho uncommitted' });
  study.env.WORD = 'new';

  await study.json('retry');
  expect(logOf((await study.finish(3))[1])).toBe('broken old\n');

  await study.json('retry', ['--refresh']);
  const trials = await study.finish();
  expect(trials.map(outcomes)).toEqual([['succeeded'], ['failed', 'failed', 'succeeded']]);
  expect(logOf(trials[1])).toBe('mended new\n');
  expect((await study.status()).code.commit).toBe(mended);
});

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { gate, ownLab, report, SIGN } from '../support/lab.ts';

const NOBODY = { uid: 65_534, gid: 65_534 };

// Only root can act as a second user.
test.runIf(process.getuid() === 0)(
  'a colleague may look at a study that they can write to, but not steer it',
  async (context) => {
    const lab = ownLab(context);
    const command = `${SIGN}; [ {x} = 1 ] || ${gate()}; ${report('"loss": {x}')}`;
    const study = lab.study({ command, params: { x: [1, 2] }, objective: { minimize: 'loss' } });
    await study.enqueue();
    await study.untilStatus({ counts: { succeeded: 1, running: 1 } });
    await lab.studyq(['engine', 'stop']);
    const home = join(lab.root, 'colleague');
    mkdirSync(home);
    execFileSync('chown', [`${NOBODY.uid}`, home]);
    execFileSync('chgrp', ['-R', `${NOBODY.gid}`, study.folder]);
    execFileSync('chmod', ['-R', 'g+rwX', study.folder]);
    const env = { HOME: home, STUDYQ_HOME: join(home, 'studyq'), STUDYQ_SITES: study.path('sites.json') };
    const as = (...args) => study.run([...args, '--json'], { ...NOBODY, env });
    const { directory } = study;
    const files = () =>
      execFileSync('find', [directory, '-not', '-name', '*.alive', '-printf', '%p %U %T@\n']).toString();
    const before = files();

    const orders = [
      ['retry', '0'],
      ['retry', '--refresh'],
      ['cancel'],
      ['pause'],
      ['resume'],
      ['extend', '--parallel', '1'],
      ['add', 'x=3'],
      ['delete', '--yes'],
      ['recover'],
    ];
    const replies = await Promise.all([
      as('enqueue', 'spec.json'),
      as('enqueue', 'spec.json', 'resources.time=1h'),
      ...orders.map(([name, ...rest]) => as(name, directory, ...rest)),
    ]);
    for (const { stdout, exitCode, command: typed } of replies) {
      expect(JSON.parse(stdout).error, typed).toMatchObject({ code: 'refused' });
      expect([stdout.includes('another user'), exitCode], typed).toEqual([true, 1]);
    }
    const library = `const { createClient } = await import(${JSON.stringify(join(inject('tools'), 'dist/index.mjs'))});
    await createClient().stop(process.argv[1]).catch(({ message }) => console.log(message));`;
    const used = await lab.exec([process.execPath, '--input-type=module', '-e', library, directory], {
      ...NOBODY,
      env,
    });
    expect(used.stdout).toContain('another user');

    const looks = [
      ['status'],
      ['best'],
      ['trials'],
      ['logs', '0'],
      ['export'],
      ['report', '--output', join(home, 'r.html')],
    ];
    for (const reply of await Promise.all(looks.map(([name, ...rest]) => as(name, directory, ...rest)))) {
      expect(reply.exitCode, reply.stderr).toBe(0);
    }
    expect(files()).toBe(before);

    const waiting = as('wait', directory);
    study.open();
    await study.finish();
    expect((await waiting).exitCode).toBe(0);
    expect(existsSync(env.STUDYQ_HOME)).toBe(false);
    expect(study.starts()).toEqual(['0.1', '1.1']);
  },
);

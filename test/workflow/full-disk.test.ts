import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { gate, ownLab, range, report, SIGN } from '../support/lab.ts';

// Mounting needs root, and is done only on a machine that was declared disposable by asking for real schedulers.
test.runIf(process.env.STUDYQ_TEST_SITES)(
  'F30: a full disk pauses the study, and resume carries on with nothing lost',
  async (context) => {
    const lab = ownLab(context);
    const command = `${SIGN}; ${gate()}; ${report('"loss": {x}')} 2>/dev/null; [ {x} = 0 ] || head -c 99999 /dev/zero > {trial_dir}/model`;
    const study = lab.study({
      command,
      params: { x: range(6) },
      objective: { minimize: 'loss' },
      search: { parallel: 2 },
    });
    mkdirSync(study.path('studies'));
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=8m', 'tmpfs', study.path('studies')]);
    context.onTestFinished(() => void execFileSync('umount', ['--lazy', study.path('studies')]));
    await study.enqueue();
    await study.untilStatus({ counts: { running: 2 } });

    expect(() => writeFileSync(study.path('studies/filler'), Buffer.alloc(9 << 20, 1))).toThrow('ENOSPC');
    study.open();
    expect(await study.json('wait', [], 1)).toMatchObject({ state: 'paused', reason: expect.stringContaining('full') });
    await eventually(() => study.liveJobs()).toEqual([]);
    expect((await study.json('resume', [], 1)).error.message).toContain('still full');

    rmSync(study.path('studies/filler'));
    await study.json('resume');
    const trials = await study.finish();
    expect(trials.map(({ metrics }) => metrics.loss)).toEqual(range(6));
    expect(new Set(study.lines()).size).toBe(study.lines().length);
  },
);

import { BRISK, isRequested, testbed, testbedVariables, type TestSite } from './site.ts';

export const slurm: TestSite = {
  name: 'slurm',
  enabled: isRequested('slurm'),
  connect: () => testbedVariables('slurm'),
  settings: BRISK,
  jobVariable: '$SLURM_JOB_ID',
  cancelCall: (job) => ['scancel', job],
  liveJobs: async (lab) => (await lab.exec(['squeue', '--noheader', '--array', '--format=%j'])).stdout.split('\n'),
  neverStarts: { time: '30 days' },
  refused: { resources: { queue: 'nope' }, words: /Invalid partition name/ },
};

/** What a login node's profile must say for its shells to reach the shared cluster. */
export const slurmProfile = () => testbed('slurm', ['env']).trim();

/** A cluster of a test file's own, which it may break. `control` takes the testbed's verbs. */
export function privateSlurm(port, { accounting = true, conf = '' } = {}) {
  const variables = {
    SWEEP_SLURM_PORT: String(port),
    SWEEP_SLURM_ACCOUNTING: accounting ? '1' : '0',
    SWEEP_SLURM_EXTRA_CONF: conf,
    SWEEP_TESTBED_DIR: `/var/tmp/studyq-slurm-${port}`,
  };
  const control = (...args) => testbed('slurm', args, variables);
  const connect = () => {
    control('wipe');
    control('up');
    return testbedVariables('slurm', variables);
  };
  return { ...slurm, connect, disconnect: () => control('wipe'), control };
}

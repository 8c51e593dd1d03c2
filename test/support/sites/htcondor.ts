import { BRISK, isRequested, testbed, testbedVariables, type TestSite } from './site.ts';

export const htcondor: TestSite = {
  name: 'htcondor',
  enabled: isRequested('htcondor'),
  connect: () => testbedVariables('htcondor'),
  user: 'sweeper',
  settings: BRISK,
  jobVariable: '$_CONDOR_SCRATCH_DIR',
  cancelCall: (job) => ['condor_rm', job],
  liveJobs: async (lab) => (await lab.exec(['condor_q', '-af', 'StudyqToken'], { reject: true })).stdout.split('\n'),
  neverStarts: { memory: '900G' },
  refused: { resources: { account: 'no such group' }, words: /Invalid accounting_group/ },
};

/** A pool of a test file's own, which it may break. `control` takes the testbed's verbs. */
export function privateHtcondor(port, conf = '') {
  const variables = {
    SWEEP_HTCONDOR_PORT: String(port),
    SWEEP_HTCONDOR_DIST: `${process.env.SWEEP_TESTBED_DIR ?? '/var/tmp/sweep-testbed'}/htcondor-dist`,
    SWEEP_HTCONDOR_EXTRA_CONF: conf,
    SWEEP_TESTBED_DIR: `/var/tmp/studyq-htcondor-${port}`,
  };
  const control = (...args) => testbed('htcondor', args, variables);
  const connect = () => {
    control('wipe');
    control('up');
    return testbedVariables('htcondor', variables);
  };
  return { ...htcondor, connect, disconnect: () => control('wipe'), control };
}

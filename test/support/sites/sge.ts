import { BRISK, isRequested, testbed, testbedVariables, type TestSite } from './site.ts';

export const sge: TestSite = {
  name: 'sge',
  enabled: isRequested('sge'),
  connect: () => testbedVariables('sge'),
  settings: BRISK,
  jobVariable: '$JOB_ID',
  cancelCall: (job) => ['qdel', job],
  async liveJobs(lab) {
    const { stdout, exitCode, stderr } = await lab.exec(['qstat', '-xml', '-g', 'd']);
    if (exitCode !== 0) throw new Error(stderr);
    return [...stdout.matchAll(/<JB_name>(.*)<\/JB_name>/g)].map(([, name]) => name);
  },
  neverStarts: { gpus: 9 },
  refused: { resources: { queue: 'nope' }, words: /unknown queue "nope"/ },
};

/** A cell of a test's own, which it may change or break. `control` takes the testbed's verbs. It uses two ports. */
export function privateSge(port) {
  const variables = { SWEEP_SGE_PORT: String(port), SWEEP_TESTBED_DIR: `/var/tmp/studyq-sge-${port}` };
  const control = (...args) => testbed('sge', args, variables);
  const connect = () => {
    control('wipe');
    control('up');
    return testbedVariables('sge', variables);
  };
  return { ...sge, connect, disconnect: () => control('wipe'), control };
}

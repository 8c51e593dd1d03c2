import { allPids, variableOf } from '../../../src/system/processes.ts';
import type { TestSite } from './site.ts';

export const local: TestSite = {
  name: 'local',
  enabled: true,
  connect: () => ({}),
  settings: {},
  liveJobs: async () => allPids().flatMap((pid) => variableOf(pid, 'STUDYQ_LOCAL_JOB') ?? []),
};

import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';

/** A place where the tests can run studies. */
export interface TestSite {
  /** The built-in site's name. */
  name: string;
  /** Whether this run of the tests has it. */
  enabled: boolean;
  /** Variables that clients of the scheduler need. `folder` is scratch space that lives as long as the lab. */
  connect(folder: string): Record<string, string>;
  /** Ends whatever `connect` started. */
  disconnect?(folder: string): void;
  /** Who must run studyq, if not the user who runs the tests. */
  user?: string;
  /** Its entry in the sites file. */
  settings: object;
  /** The names of the jobs that wait or run, by the scheduler's own account. */
  liveJobs(lab): Promise<string[]>;
  /** For a cluster: bash that names the job around it, and the call with which a person cancels one. */
  jobVariable?: string;
  cancelCall?(job: string): string[];
  /** Resources with which a job is accepted but never starts. */
  neverStarts?: object;
  /** Resources that the scheduler refuses for good, and some of its words. */
  refused?: { resources: object; words: RegExp };
}

/** Quicker than a real centre would like. */
export const BRISK = { poll_interval: '1s', grace: '4s' };

/** Real schedulers are used only when STUDYQ_TEST_SITES names them, and then a missing one is a failure. */
export function isRequested(name) {
  return (process.env.STUDYQ_TEST_SITES ?? '').split(/[ ,]+/).includes(name);
}

export function testbed(name, args, variables = {}) {
  const options = { env: { ...process.env, ...variables }, encoding: 'utf8', stdio: 'pipe' } as const;
  return execFileSync(resolve('test/testbed', name), args, options);
}

/** The variables that a running testbed's clients need. */
export function testbedVariables(name, variables = {}) {
  const script = `${testbed(name, ['env'], variables)}\nenv -0`;
  const entries = execFileSync('bash', ['-c', script], { encoding: 'utf8' }).split('\0');
  const pairs = entries.filter(Boolean).map((entry) => entry.split(/=(.*)/s, 2));
  return Object.fromEntries(pairs.filter(([key, value]) => process.env[key] !== value && !/^(_|SHLVL)$/.test(key)));
}

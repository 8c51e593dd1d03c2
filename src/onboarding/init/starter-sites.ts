import { hostname } from 'node:os';
import type { Surroundings } from './starter-spec.ts';

/** Just the tighter limits, for a `STUDYQ_SITES` that names a JSON or TOML file. */
export function bareSites(
  { site, inspection: { maxArray = Infinity, maxJobs = Infinity } }: Surroundings,
  isToml: boolean,
): string {
  const entry = {
    ...(maxJobs < site.maxJobs && { max_jobs: maxJobs }),
    ...(maxArray < site.maxArray && { max_array: maxArray }),
  };
  const lines = isToml
    ? [`[${site.name}]`, ...Object.entries(entry).map(([key, limit]) => `${key} = ${limit}`)]
    : [JSON.stringify({ [site.name]: entry }, null, 2)];
  return `${lines.join('\n')}\n`;
}

/** A sites file that changes nothing, but for limits of the scheduler that are tighter than the defaults. */
export function starterSites({ site, inspection: { maxArray, maxJobs, queues = [] } }: Surroundings): string {
  const limit = (key: string, theirs: number | undefined, ours: number, words: string): string =>
    theirs !== undefined && theirs < ours ? `  ${key}: ${theirs} # ${words}` : `  # ${key}: ${ours} # ${words}`;
  const ofCluster = [
    '  # resources: { account: my-project, time: 4h }',
    `  # queues: { big: { queue: ${queues.at(-1) ?? 'gpu'}, gpus: 1 } } # a spec can then say queue: big`,
    limit('max_jobs', maxJobs, site.maxJobs, 'the most jobs queued or running'),
    limit('max_array', maxArray, site.maxArray, 'the largest job array'),
  ];
  return [
    '# Defaults and limits for every study on a site, so that specs need not repeat them.',
    `${site.name}:`,
    ...(site.machine ? ['  # slots: 4 # the most trials at once'] : ofCluster),
    '  # environment: { modules: [cuda] }',
    '',
    '# Where clusters share this home directory, give each an entry that `site: auto` can tell apart.',
    '# my-cluster:',
    `#   detect: { hostname: '${hostname().replace(/\d*(\..*)?$/, '')}*' }`,
    '',
  ].join('\n');
}

import { wordsOf } from '../../system/run.ts';
import { chunks, groupBy } from '../../values/collections.ts';
import type { Connection, Scheduler, Sighting, Survey, Watched } from '../port.ts';
import { clusterName } from './cluster-name.ts';
import { inspect } from './inspect.ts';
import nodePart from './node.sh?raw';
import { cancelCall, endingInLog, historyCall, parseRows, queueCall } from './status.ts';
import { caveat, clusterOf, following, objection, parseSubmit, submitCall } from './submit.ts';

const MOST_PER_CANCEL = 2000;

async function askHistory(
  connection: Connection,
  missing: Watched[],
  cluster: string | undefined,
): Promise<{ sightings: Sighting[]; trouble?: string }> {
  if (missing.length === 0 || connection.facts.has('no accounting')) return { sightings: [] };
  const reply = await connection.call(historyCall(missing, cluster, Date.now()));
  if (/accounting storage is disabled/i.test(reply.stderr) || !reply.started) {
    connection.facts.set('no accounting', 'yes');
    connection.sayOnce('Slurm keeps no accounting here; going by squeue and the files alone');
    return { sightings: [] };
  }
  // Older versions exit 0 after an error.
  if (reply.exitCode !== 0 || /^sacct: (error|fatal)/m.test(reply.stderr)) {
    return { sightings: [], trouble: wordsOf(reply) };
  }
  // Accounting lags, so it is believed only about jobs that are over.
  return { sightings: parseRows(reply.stdout, cluster).filter(({ state }) => state === 'ended') };
}

async function survey(connection: Connection, watched: Watched[]): Promise<Survey> {
  const result: Survey = { ok: true, sightings: [], userJobs: 0 };
  const byCluster = watched.length > 0 ? groupBy(watched, ({ scope }) => scope) : [[undefined, []] as const];
  for (const [cluster, attempts] of byCluster) {
    const reply = await connection.call(queueCall(cluster));
    if (reply.exitCode !== 0 || /slurm_load_jobs error/.test(reply.stderr)) {
      return { ok: false, message: wordsOf(reply) };
    }
    const queue = parseRows(reply.stdout, cluster);
    const listed = new Set(queue.map(({ token, index }) => `${token}/${index}`));
    const missing = attempts.filter(({ token, index }) => !listed.has(`${token}/${index}`));
    const history = await askHistory(connection, missing, cluster);
    result.sightings = [...result.sightings, ...queue, ...history.sightings];
    result.userJobs += queue.filter(({ state }) => state !== 'ended').length;
    result.historyTrouble ??= history.trouble;
  }
  return result;
}

async function cancel(connection: Connection, jobs: Sighting[]): Promise<boolean> {
  for (const [cluster, sightings] of groupBy(jobs, ({ scope }) => scope)) {
    for (const some of chunks(sightings, MOST_PER_CANCEL)) {
      const ids = some.map(({ job }) => job);
      const reply = await connection.call(cancelCall(ids, cluster));
      if (reply.exitCode !== 0 && !/Invalid job id|already completing or completed/.test(reply.stderr)) return false;
    }
  }
  return true;
}

/** Clients may be installed with no cluster behind them. A cluster that is merely down is still the site. */
async function confirm(connection: Connection): Promise<boolean> {
  const { stderr } = await connection.call({ argv: ['scontrol', 'ping'] });
  return !/Could not establish a configuration source|Unable to process configuration file/.test(stderr);
}

export const slurm: Scheduler = {
  programs: ['sbatch', 'squeue', 'scancel'],
  confirm,
  inspect,
  clusterName,
  ownVariables:
    /^(SLURM_(?!CONF$|CONF_SERVER$|JWT$|CLUSTERS$)|SLURMD_|SRUN_|SQUEUE_|SACCT_|SCANCEL_|SBATCH_(WAIT|ARRAY_INX|JOB_NAME|EXPORT|OUTPUT|ERROR|INPUT|REQUEUE|DEBUG|SIGNAL|GET_USER_ENV)$)/,
  locatingVariables: ['SLURM_CONF', 'SLURM_CONF_SERVER', 'SLURM_CLUSTERS'],
  options: { gpu_memory_features: { default: '' } },
  nodePart,
  objection,
  caveat,
  scopeOf: clusterOf,
  following,
  submitCall,
  submit: async (connection, request) => parseSubmit(await connection.call(submitCall(request)), request.size),
  survey,
  cancel,
  logSuffix: ({ index }) => `.${index}.log`,
  endingInLog,
};

import { wordsOf } from '../../system/run.ts';
import { groupBy } from '../../values/collections.ts';
import type { Connection, Sighting, Survey, Watched } from '../port.ts';
import { missingFrom } from '../watched.ts';
import { historyCall, parseRows, queueCall } from './status.ts';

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

export async function survey(connection: Connection, watched: Watched[]): Promise<Survey> {
  const result: Survey = { ok: true, sightings: [], userJobs: 0 };
  const byCluster = watched.length > 0 ? groupBy(watched, ({ scope }) => scope) : [[undefined, watched] as const];
  for (const [cluster, attempts] of byCluster) {
    const reply = await connection.call(queueCall(cluster));
    if (reply.exitCode !== 0 || /slurm_load_jobs error/.test(reply.stderr)) {
      return { ok: false, message: wordsOf(reply) };
    }
    const queue = parseRows(reply.stdout, cluster);
    const history = await askHistory(connection, missingFrom(queue, attempts), cluster);
    result.sightings = [...result.sightings, ...queue, ...history.sightings];
    result.userJobs += queue.filter(({ state }) => state !== 'ended').length;
    result.historyTrouble ??= history.trouble;
  }
  return result;
}

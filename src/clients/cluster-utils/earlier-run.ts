import { rename, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode, type Say } from '../../errors.ts';
import type { Plan } from '../../study/plan.ts';
import { timeStamp } from '../../system/clock.ts';
import { exists, ifPresent, isInside, listDirectory } from '../../system/files.ts';
import { WORKING_DIRECTORIES } from './places.ts';

const SIGNS = [WORKING_DIRECTORIES, 'all_data.csv', 'results_raw.csv', 'cluster_run.log', 'status.pickle'];

/** Where to move the results that cluster_utils itself left in a study's place, if it left any. */
export async function placeForEarlierRun({ client, directory, base }: Plan): Promise<string | undefined> {
  if (client?.name !== 'cluster_utils' || isInside(directory, base)) return undefined;
  const changedAt = (await ifPresent(stat(directory)))?.mtimeMs;
  if (changedAt === undefined) return undefined;
  // Two commands that race choose one name, so the slower cannot move the study that the quicker has made.
  let place = `${directory}.cluster_utils-${timeStamp(changedAt)}`;
  while (await exists(place)) place += '+';
  const names = await listDirectory(directory);
  return !names.includes('identity.json') && SIGNS.some((sign) => names.includes(sign)) ? place : undefined;
}

export async function moveEarlierRun({ directory }: Plan, place: string, say: Say): Promise<void> {
  try {
    await rename(directory, place);
    say(`${directory} held a run of cluster_utils, which is now in ${place}.`);
  } catch (error) {
    if (!hasCode(error, 'ENOENT', 'ENOTEMPTY', 'EEXIST')) throw error;
  }
}

/** Done once the study is in its place, so that at each moment every file is in one of the two directories. */
export async function adoptWorkingDirectories({ client, directory }: Plan, place: string, say: Say): Promise<void> {
  const earlier = join(place, WORKING_DIRECTORIES);
  if (client?.name !== 'cluster_utils' || !client.reuseResults || !(await exists(earlier))) return;
  await rename(earlier, join(directory, WORKING_DIRECTORIES));
  say(`Its ${WORKING_DIRECTORIES} stay where they were, and the results in them will be reused.`);
}

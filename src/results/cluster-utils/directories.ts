import { access, constants, cp, lstat, mkdir, rename, rmdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import { linkWork, WORKING_DIRECTORIES, workingDirectory } from '../../clients/cluster-utils/places.ts';
import type { Layout } from '../../directory/layout.ts';
import type { Ledger } from '../../directory/ledger.ts';
import type { ClusterUtilsClient } from '../../study/plan.ts';
import type { Trial } from '../../study/trial.ts';
import {
  exists,
  FILE_CONCURRENCY,
  ifPresent,
  listDirectory,
  removeWhatCanBe,
  temporaryName,
} from '../../system/files.ts';
import { hasResult } from './rows.ts';

const copyName = ({ trial }: Trial): string => `directories_${trial}`;

async function replaceDirectory(source: string, target: string): Promise<void> {
  const old = temporaryName(target);
  await ifPresent(rename(target, old));
  await rename(source, target);
  await removeWhatCanBe(old);
}

async function copyWhole(source: string, target: string): Promise<void> {
  const temporary = temporaryName(target);
  const filter = async (path: string): Promise<boolean> => {
    const entry = await lstat(path);
    if (entry.isSymbolicLink()) return true;
    const isReadable = await access(path, constants.R_OK).then(
      () => true,
      () => false,
    );
    return isReadable && (entry.isFile() || entry.isDirectory());
  };
  try {
    await cp(source, temporary, { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE, filter });
    await replaceDirectory(temporary, target);
  } finally {
    await removeWhatCanBe(temporary);
  }
}

/** A directory that would be removed anyway is moved, which costs nothing however large it is. */
async function keepAmongBest(layout: Layout, trial: Trial, target: string, moves: boolean): Promise<void> {
  const source = workingDirectory(layout, trial.trial);
  if ((await listDirectory(source)).length > 0) {
    // A trial that was run again has a newer result than its copy.
    const copiedAt = (await ifPresent(stat(target)))?.ctimeMs ?? 0;
    if (moves) await replaceDirectory(source, target);
    else if (copiedAt < (trial.attempts.at(-1)?.endedAt ?? 0)) await copyWhole(source, target);
  }
  if (moves && (await exists(target))) await linkWork(layout, trial.trial, target);
}

/** The trials with a result, best first, as of one version of the ledger. */
interface Ranking {
  best: Trial[];
  /** All that had ended by then. One that ends later has not been ranked, and may be the best. */
  settled: Trial[];
  retried: number;
  version: string;
}

/**
 * A copy may be all that is left of a trial. To an optimizer that was frozen, that of a later and better one is
 * unknown, so an unknown copy goes only while the ranking is current.
 */
async function removeOutranked(
  ledger: Ledger,
  folder: string,
  { best, version }: Ranking,
  kept: number,
): Promise<void> {
  const copies = (await listDirectory(folder)).filter((name) => /^directories_\d+$/.test(name));
  await ledger.refresh();
  const isCurrent = ledger.version === version;
  const places = new Map(best.map((trial, place) => [copyName(trial), place]));
  for (const name of copies) {
    const place = places.get(name);
    if (place === undefined ? isCurrent : place >= kept) await removeWhatCanBe(join(folder, name));
  }
}

/**
 * Brings `best_jobs` up to date, and removes working directories if asked to. `isNeeded` names the trials whose files
 * another may yet load.
 */
export async function tendDirectories(
  ledger: Ledger,
  client: ClusterUtilsClient,
  { ranking, isFinal, isNeeded }: { ranking: Ranking; isFinal: boolean; isNeeded: (trial: Trial) => boolean },
): Promise<void> {
  const { layout, state } = ledger;
  // What did not finish may be retried from its checkpoint, unless the study has run its course.
  const hasRunItsCourse = isFinal && state.status !== 'cancelled' && state.status !== 'failed';
  const isDue = (trial: Trial): boolean =>
    hasRunItsCourse || (client.runType === 'optimization' && hasResult(trial) && !isNeeded(trial));
  const mayGo = async (trial: Trial): Promise<boolean> => {
    if (!client.removeWorkingDirs || !isDue(trial)) return false;
    await ledger.refresh();
    // A retry may have changed the ranking, and then there is another pass.
    return ledger.census.retried === ranking.retried;
  };
  const folder = join(layout.root, 'best_jobs');
  const kept = ranking.best.slice(0, client.bestJobsKept);
  if (kept.length > 0) await mkdir(folder, { recursive: true });
  for (const trial of kept) await keepAmongBest(layout, trial, join(folder, copyName(trial)), await mayGo(trial));
  await removeOutranked(ledger, folder, ranking, client.bestJobsKept);
  if (!client.removeWorkingDirs) return;
  const present = new Set(await listDirectory(join(layout.root, WORKING_DIRECTORIES)));
  const clear = async (trial: Trial): Promise<void> => {
    if (!present.has(String(trial.trial)) || !(await mayGo(trial))) return;
    await removeWhatCanBe(workingDirectory(layout, trial.trial));
  };
  await pMap(ranking.settled, clear, FILE_CONCURRENCY);
  // It stays if anything is left in it.
  if (hasRunItsCourse) await rmdir(join(layout.root, WORKING_DIRECTORIES)).catch(() => {});
}

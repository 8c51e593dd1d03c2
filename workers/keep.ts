import { mkdir } from 'node:fs/promises';
import pMap from 'p-map';
import { workingDirectory } from '../src/clients/cluster-utils/places.ts';
import { History } from '../src/directory/history.ts';
import type { Ledger } from '../src/directory/ledger.ts';
import type { Snapshot } from '../src/directory/snapshot.ts';
import { continuesCheckpoints } from '../src/search/algorithms.ts';
import { compareTrials } from '../src/study/objective.ts';
import { type Plan, repeatsOf } from '../src/study/plan.ts';
import { type Judged, judgePoint } from '../src/study/repeats.ts';
import { isSettled, type Trial } from '../src/study/trial.ts';
import { FILE_CONCURRENCY, listDirectory, removeWhatCanBe } from '../src/system/files.ts';
import { chunks } from '../src/values/collections.ts';

/** By trial, how many attempts it had when its directory was last known to be empty. */
export type Emptied = number[];

/** A checkpoint may yet be continued, and a place on a Pareto front or among repeats may yet improve. */
export function losersAreKnown(plan: Plan): boolean {
  return !continuesCheckpoints(plan.search) && repeatsOf(plan) === 1 && plan.objective.goals.length < 2;
}

/** Orders trials that succeeded as `History.ranked` does. `note` is told of each before that. */
interface Ranking {
  note(batch: Trial[]): void;
  compare(a: Trial, b: Trial): number;
}

async function rankingOf({ layout, state: { plan } }: Ledger): Promise<Ranking> {
  const { objective } = plan;
  if (objective.goals.length > 1) {
    const places = new Map((await History.open(layout.root)).ranked().map(({ trial }, place) => [trial, place]));
    const placeOf = ({ trial }: Trial): number => places.get(trial) ?? places.size;
    return { note: () => {}, compare: (a, b) => placeOf(a) - placeOf(b) };
  }
  const repeats = repeatsOf(plan);
  const points = new WeakMap<Trial, Judged>();
  return {
    note(batch) {
      for (const trials of chunks(batch, repeats)) {
        const point = judgePoint(objective, repeats, trials);
        if (point) for (const trial of trials) points.set(trial, point);
      }
    },
    compare(a, b) {
      const [first, second] = [points.get(a), points.get(b)];
      const byPoint = first && second ? compareTrials(objective, first, second) : Number(!first) - Number(!second);
      return byPoint || compareTrials(objective, a, b);
    },
  };
}

/** Until the study ends, only successes that can no longer be among the best go: a failed trial may be retried. */
export async function clearWorkingFiles(
  ledger: Ledger,
  snapshot: Snapshot,
  isFinal: boolean,
  emptied: Emptied = [],
): Promise<void> {
  const { layout, state } = ledger;
  const { keep, after, client } = state.plan;
  if (keep === undefined || !(isFinal || losersAreKnown(state.plan))) return;
  const afterMayRun = after && !(isFinal && state.steps.after?.state === 'succeeded');
  const places = afterMayRun ? Math.max(1, keep) : keep;
  const ranking = await rankingOf(ledger);
  const ifItHasFiles = async (one: Trial): Promise<Trial[]> => {
    if (emptied[one.trial] === one.attempts.length) return [];
    if ((await listDirectory(layout.work(one.trial))).length > 0) return [one];
    emptied[one.trial] = one.attempts.length;
    return [];
  };
  const clear = async ({ trial }: Trial): Promise<void> => {
    if (!(await ledger.stillHolds(snapshot, isFinal))) return;
    const folder = client?.name === 'cluster_utils' ? workingDirectory(layout, trial) : layout.work(trial);
    await removeWhatCanBe(folder);
    await mkdir(folder, { recursive: true });
  };
  let kept: Trial[] = [];
  for await (const batch of snapshot.batches()) {
    ranking.note(batch);
    const candidates = batch.filter((trial) => (isFinal ? isSettled(trial.state) : trial.state === 'succeeded'));
    // After a retry, the best may include trials that were cleared long ago; some files must still be kept.
    const holders = (await pMap(candidates, ifItHasFiles, FILE_CONCURRENCY)).flat();
    const successes = holders.filter((trial) => trial.state === 'succeeded');
    const ranked = [...kept, ...successes].sort((a, b) => ranking.compare(a, b));
    kept = ranked.slice(0, places);
    const losers = [...ranked.slice(places), ...holders.filter((trial) => trial.state !== 'succeeded')];
    await pMap(losers, clear, FILE_CONCURRENCY);
  }
}

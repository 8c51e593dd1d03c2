import { rename } from 'node:fs/promises';
import { releaseFollower } from '../directory/followers.ts';
import { Ledger } from '../directory/ledger.ts';
import { withRunningRedis } from '../engine/control.ts';
import { allPointers, forgetStudy } from '../engine/studies.ts';
import { StudyqError } from '../errors.ts';
import { attemptInFlight } from '../study/trial.ts';
import { remove, temporaryName } from '../system/files.ts';
import { quote } from '../template/quote.ts';

export function refuseIfRunning({ state, identity, isAtHome }: Ledger): void {
  const hasJobs = [...state.live.values()].some(attemptInFlight);
  if (!isAtHome || (state.status !== 'running' && !hasJobs)) return;
  const problem = state.status === 'running' ? 'is running' : 'still has jobs';
  throw new StudyqError(
    'refused',
    `The study ${identity.name} ${problem}.`,
    `End it first: studyq cancel ${quote(identity.name)}`,
  );
}

/** A follower that is paused has yet to hear of the end, and could not find out afterwards. */
async function tellFollowers({ layout, state }: Ledger): Promise<void> {
  if (state.stage !== 'closed' || state.status !== 'finished') return;
  for (const { directory, createdAt } of await allPointers()) {
    const other = createdAt > state.createdAt && (await Ledger.open(directory).catch(() => undefined));
    if (!other || !other.isAtHome || other.state.plan.follows !== layout.root) continue;
    await releaseFollower(other, state, 'delete');
  }
}

/** Removes a study's directory with everything in it. */
export async function deleteStudy(ledger: Ledger): Promise<void> {
  await ledger.refuseIfDeleted();
  await ledger.refresh();
  refuseIfRunning(ledger);
  await tellFollowers(ledger);
  // The study is gone at one stroke, however long its files take.
  const doomed = temporaryName(ledger.layout.root);
  await rename(ledger.layout.root, doomed);
  await forgetStudy(ledger.key);
  await withRunningRedis((store) => store.unregister(ledger.key));
  await remove(doomed);
}

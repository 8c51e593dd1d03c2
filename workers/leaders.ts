import { awaitsLeader, releaseFollower } from '../src/directory/followers.ts';
import { readIdentity } from '../src/directory/identity.ts';
import { Ledger } from '../src/directory/ledger.ts';
import type { Context } from './context.ts';

const BY = 'optimizer';

/** A study that follows another starts when that one has finished. */
export async function releaseIfFree({ catalog }: Context, ledger: Ledger): Promise<void> {
  const { follows } = ledger.state.plan;
  if (follows === undefined || !awaitsLeader(ledger.state)) return;
  const leader = (await readIdentity(follows)) && (await Ledger.open(follows)).state;
  // One that is out of sight may be on another host's own disk, or on one that is not mounted yet.
  if (leader ? leader.stage !== 'closed' : catalog.hasActive(follows)) return;
  await releaseFollower(ledger, leader, BY);
}

/** While it is, its end will release the follower, which need not keep looking. */
export function leaderIsActive({ catalog }: Context, { state }: Ledger): boolean {
  return state.plan.follows !== undefined && catalog.hasActive(state.plan.follows);
}

/** For the worker that has just closed `leader`, whose host may be the only one that sees it. */
export async function releaseFollowers(leader: Ledger, studies: Ledger[]): Promise<void> {
  const followers = studies.filter(({ state }) => state.plan.follows === leader.layout.root);
  for (const follower of followers) await releaseFollower(follower, leader.state, BY);
}

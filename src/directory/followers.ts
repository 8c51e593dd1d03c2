import type { StudyEvent } from '../study/events.ts';
import { abortEvents } from '../study/progress.ts';
import type { StudyState } from '../study/state.ts';
import type { Ledger } from './ledger.ts';

export function awaitsLeader({ plan, startedAt, stopping }: StudyState): boolean {
  return plan.follows !== undefined && startedAt === undefined && stopping === undefined;
}

/** Starts or fails a study, now that the one that it follows has closed or, without `leader`, is gone. */
export async function releaseFollower(follower: Ledger, leader: StudyState | undefined, by: string): Promise<void> {
  const fate = leader ? `ended as ${leader.status}` : 'is gone';
  const reason = `the study that it follows, ${follower.state.plan.follows}, ${fate}`;
  const events: StudyEvent[] = leader?.status === 'finished' ? [{ type: 'released' }] : abortEvents(reason, 'failed');
  await follower.commit(by, (state) => (awaitsLeader(state) ? events : []));
}

import type { EventOf } from './events.ts';
import type { StudyState } from './state.ts';
import { type Attempt, FIRST_ALLOCATION, openAttempt } from './trial.ts';

export function applyAllocated(state: StudyState, { allocation, notBefore }: EventOf<'allocated'>): void {
  const trial = FIRST_ALLOCATION - state.allocated++;
  const blank = { params: {}, metrics: {}, attempts: [] };
  state.live.set(trial, { trial, state: 'waiting', ...blank, allocation: { ...allocation }, notBefore });
}

/** A trial that starts in a slot is followed through its allocation's job. */
export function noteSlotTaken(state: StudyState, attempt: Attempt): void {
  const host = state.live.get(attempt.lead);
  attempt.pool ??= host?.allocation?.pool ?? 0;
  attempt.scope = host?.attempts.at(-1)?.scope ?? attempt.scope;
  if (host?.allocation) host.allocation.isUsed = true;
  state.barren = { count: 0 };
}

/** Their batches are then removed. A slot that is quicker still has the claim, and its trial is followed as ever. */
export function takeBackReady({ live }: StudyState): void {
  for (const trial of live.values()) {
    const attempt = openAttempt(trial);
    if (attempt?.pool !== undefined && attempt.phase !== 'running') attempt.phase = 'unsent';
  }
}

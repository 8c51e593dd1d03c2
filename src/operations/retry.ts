import { stat } from 'node:fs/promises';
import type { History } from '../directory/history.ts';
import { type Say, StudyqError } from '../errors.ts';
import { traitsOf } from '../search/algorithms.ts';
import { outdatedBefore } from '../study/code-versions.ts';
import type { StudyEvent } from '../study/events.ts';
import { repeatsOf } from '../study/plan.ts';
import { reopenEvents } from '../study/progress.ts';
import { trialsOfPoint } from '../study/repeats.ts';
import type { StudyState } from '../study/state.ts';
import { isSettled, type Trial } from '../study/trial.ts';
import { unique } from '../values/collections.ts';
import { refuseIfCheckpointsAreGone } from './checkpoints.ts';
import { refuseUnknownTrials } from './find.ts';
import { order } from './hand-over.ts';
import { refresh } from './refresh.ts';

interface RetryRequest {
  /** By default, every failed trial. */
  trials?: number[];
  /** Also every cancelled one. */
  cancelled?: boolean;
  /** Freeze the code and capture the environment anew. */
  refresh?: boolean;
}

function choose(history: History, { trials, cancelled }: RetryRequest): Trial[] {
  const isWanted = ({ state }: Trial): boolean => state === 'failed' || (state === 'cancelled' && cancelled === true);
  if (!trials) return history.trials().filter(isWanted);
  refuseUnknownTrials(history.ledger.state, trials);
  const chosen = trials.flatMap((number) => history.trial(number) ?? []);
  const live = chosen.find(({ state }) => !isSettled(state));
  if (live) {
    throw new StudyqError('refused', `Trial ${live.trial} is still ${live.state}.`, 'Wait for it, or cancel it first.');
  }
  return chosen;
}

function retryEvents(history: History, state: StudyState, request: RetryRequest): StudyEvent[] {
  const trials = choose(history, request);
  const reopensUnfinished = request.cancelled === true && state.stopping !== undefined;
  const resumed: StudyEvent[] = state.needsPerson ? [{ type: 'resumed' }] : [];
  if (trials.length === 0 && state.status !== 'failed' && !reopensUnfinished) {
    return request.refresh || outdatedBefore(state) ? resumed : [];
  }
  const { objective } = state.plan;
  const again = new Set(trials.map(({ trial }) => trial));
  const best = objective.goals.length > 0 ? history.judged(again)[0] : undefined;
  const repeats = repeatsOf(state.plan);
  const peers = unique(trials.flatMap(({ trial }) => trialsOfPoint(trial, repeats)))
    .flatMap((trial) => (again.has(trial) ? [] : (history.trial(trial) ?? [])))
    .filter((peer) => isSettled(peer.state));
  // A study that failed at its `after` step had come to the end of its search.
  const failedEarly = state.status === 'failed' && (state.steps.after?.state ?? 'waiting') === 'waiting';
  const searchesOn = failedEarly || request.cancelled === true;
  const needsParents = (searchesOn && state.stopping !== undefined) || trials.some(({ from }) => from !== undefined);
  if (needsParents) refuseIfCheckpointsAreGone(state);
  // A search that had nothing to learn from may have more to try now. Any other may have lost its checkpoints.
  const hadNoResult = state.settled.succeeded + state.settled.stopped === 0;
  const revives = (state.spent && hadNoResult && trials.length > 0 && traitsOf(state.plan.search).learns) || undefined;
  return [
    ...resumed,
    ...reopenEvents(state, Date.now(), searchesOn),
    { type: 'opened', trials, best: best ?? null, peers: repeats > 1 ? peers : undefined, revives },
  ];
}

async function writtenAt(path: string): Promise<number> {
  return (await stat(path).catch(() => undefined))?.mtimeMs ?? NaN;
}

/** Runs trials again, in their own directories; the new results supersede the old. Returns their numbers. */
export async function retry(history: History, request: RetryRequest, say: Say): Promise<number[]> {
  const { ledger } = history;
  const { plan } = ledger.state;
  // The environment is captured whenever a spec is applied, so its file says when that last was.
  if ((await writtenAt(plan.specFile)) > (await writtenAt(ledger.layout.environment))) {
    say('The spec file has been edited, and retry does not read it. Enqueue it to apply the changes.');
  }
  // A request that will be refused must change nothing.
  if (request.refresh) retryEvents(history, ledger.state, request);
  const refreshEvents = request.refresh && ledger.isAtHome ? await refresh(ledger, say) : undefined;
  const events = await order(ledger, 'retry', say, (state) => [
    ...(refreshEvents?.(state) ?? []),
    ...retryEvents(history, state, request),
  ]);
  return events.flatMap((event) => (event.type === 'opened' ? event.trials.map(({ trial }) => trial) : []));
}

import { basename, dirname, join, relative, resolve } from 'node:path';
import { readIdentity } from '../directory/identity.ts';
import { StudyqError } from '../errors.ts';
import { canonicalJson, refusedChanges } from '../spec/growth.ts';
import type { StudyEvent } from '../study/events.ts';
import type { Code, Plan } from '../study/plan.ts';
import { reopenEvents } from '../study/progress.ts';
import { jobsInFlight, type StudyState } from '../study/state.ts';
import { openAttempt } from '../study/trial.ts';
import { timeStamp } from '../system/clock.ts';
import { exists, isInside } from '../system/files.ts';
import { quote } from '../template/quote.ts';
import { refuseIfCheckpointsAreGone } from './checkpoints.ts';

export interface Revision {
  /** `changed` means other settings for future attempts; `grown`, more trials as well. */
  how: 'attached' | 'changed' | 'grown';
  events: StudyEvent[];
}

function requestsOf({ resources, retry, site, before, after }: Plan): string {
  return canonicalJson([resources, retry.maxMemoryMb, retry.maxTimeMs, site, before, after]);
}

/** Paths of the project lead into the frozen copy, so its root has to move with the project. */
function movedCode({ code, base, directory }: Plan, next: Plan): Code | undefined {
  const isInPlace = !code || (directory === next.directory && isInside(code.root, next.base));
  return isInPlace ? code : { ...code, root: resolve(next.base, relative(base, code.root)) };
}

/** What enqueueing a plan again does to its study. It throws if the plan is another study. */
export function revise(state: StudyState, next: Plan): Revision {
  const old = state.plan;
  const changes = refusedChanges(old, next);
  if (changes.length > 0) {
    const { failed, succeeded, stopped } = state.settled;
    const end = state.stage === 'closed' ? '' : `studyq cancel ${quote(old.name)} && `;
    const hint =
      failed > 0 && succeeded + stopped === 0
        ? `None of its trials has succeeded. Add --fresh to start a new one beside it, or first remove it: ${end}studyq delete ${quote(old.name)}`
        : 'Undo the change to carry on with that study, or add --fresh to start a new one beside it.';
    throw new StudyqError(
      'invalid_spec',
      `The study in ${next.directory} was enqueued with another spec:\n${changes.join('\n')}`,
      hint,
    );
  }
  if (old.directory !== next.directory && jobsInFlight(state).length > 0) {
    throw new StudyqError(
      'refused',
      `This study was moved from ${old.directory} while it had jobs, which write there.`,
      'Move it back.',
    );
  }
  const sameSpace = canonicalJson([old.space, old.search.options]) === canonicalJson([next.space, next.search.options]);
  const { name, follows, overriddenParallel } = old;
  // `extend` may have changed the budget or the pace, and the same spec must not undo that.
  const keepsPace = overriddenParallel === (next.search.parallel ?? null);
  const budget = sameSpace && old.search.trials === next.search.trials ? old.budget : Math.max(old.budget, next.budget);
  const plan: Plan = {
    ...next,
    search: { ...next.search, first: old.search.first, parallel: (keepsPace ? old : next).search.parallel },
    overriddenParallel: keepsPace ? overriddenParallel : undefined,
    name,
    specFile: (old.directory === next.directory ? old : next).specFile,
    code: movedCode(old, next),
    follows,
    budget,
  };
  if (canonicalJson(plan) === canonicalJson(old)) return { how: 'attached', events: [] };
  const grows = plan.budget > old.budget || (!sameSpace && state.spent);
  if (grows) refuseIfCheckpointsAreGone(state);
  // New settings are the person's answer to whatever made the study pause.
  const resumed: StudyEvent[] = state.needsPerson ? [{ type: 'resumed' }] : [];
  // Other jobs keep their place in the queue, but one that cannot start is only in the way of a corrected request.
  const asksOtherwise = requestsOf(old) !== requestsOf(plan);
  // Queued trials are the very ones that `pack` is added for, and their jobs would keep allocations out.
  const startsPacking = plan.pack && !old.pack && !plan.site.machine;
  const inTheWay = jobsInFlight(state)
    .filter((trial) => (asksOtherwise && openAttempt(trial)?.watch?.stuck) || (startsPacking && trial.trial >= 0))
    .map(({ trial }) => trial);
  const withdrawn: StudyEvent[] = inTheWay.length > 0 ? [{ type: 'halted', how: 'withdraw', trials: inTheWay }] : [];
  return {
    how: grows ? 'grown' : 'changed',
    events: [
      { type: 'planned', plan },
      ...resumed,
      ...withdrawn,
      ...(grows ? reopenEvents(state, Date.now(), true) : []),
    ],
  };
}

/** A timestamped study beside the one that the plan would attach to. */
export async function freshPlan(plan: Plan): Promise<Plan> {
  if (!(await readIdentity(plan.directory))) return plan;
  const stamp = timeStamp(Date.now());
  for (let copy = 1; ; copy++) {
    const suffix = copy === 1 ? `-${stamp}` : `-${stamp}-${copy}`;
    const directory = join(dirname(plan.directory), basename(plan.directory) + suffix);
    if (!(await exists(directory))) return { ...plan, name: plan.name + suffix, directory };
  }
}

import { demandOf } from './demand.ts';
import type { Offer } from './events.ts';
import { parallelLimit } from './plan.ts';
import { isAboutToHalt } from './progress.ts';
import type { Resources } from './resources.ts';
import { neverFits, type SiteUsage } from './site-usage.ts';
import { type StudyState, trialsInFlight } from './state.ts';
import { attemptInFlight, nextAttemptNumber, type Trial, trialLabel } from './trial.ts';

/** With this many jobs still queued, nothing is gained by topping them up one by one. */
const WELL_STOCKED = 100;

/** Attempts that go to the scheduler in one call. */
export interface Batch {
  resources: Resources;
  offers: Offer[];
}

export type Admission = { batch: Batch } | { impossible: string } | undefined;

function dueTrials(state: StudyState, now: number): Trial[] {
  const mayRun = (trial: Trial): boolean => trial.trial < 0 || state.stage === 'search';
  if (state.startedAt === undefined) return [];
  return [...state.live.values()].filter(
    (trial) => mayRun(trial) && !trial.halt && !attemptInFlight(trial) && (trial.notBefore ?? 0) <= now,
  );
}

function throttledRoom({ throttle }: StudyState, inFlight: number, now: number): number {
  if (!throttle) return Infinity;
  const underCeiling = (throttle.ceiling ?? 0) - inFlight;
  return now >= throttle.until ? Math.max(throttle.batchLimit, underCeiling) : underCeiling;
}

/** How many of the study's waiting trials its own limits and the site's count of jobs allow now. */
function submittable(state: StudyState, usage: SiteUsage, now: number): { due: Trial[]; room: number } {
  const calls = Object.values(state.calls);
  // While a scheduler is refusing or not answering, calls go one at a time.
  const heldBack = calls.some((call) => call.over) || (state.throttle && calls.length > 0);
  if (state.status !== 'running' || heldBack || isAboutToHalt(state, now)) return { due: [], room: 0 };
  const due = dueTrials(state, now);
  const inFlight = trialsInFlight(state);
  const limits = [parallelLimit(state.plan) - inFlight.length, usage.room(state.plan)];
  const room = Math.min(due.length, ...limits, throttledRoom(state, inFlight.length, now));
  const queued = inFlight.filter((trial) => trial.state === 'queued').length;
  const isTrickle = queued >= WELL_STOCKED && Math.min(...limits) < Math.min(due.length, queued / 4);
  return { due, room: isTrickle ? 0 : Math.max(0, room) };
}

export function arraySize(state: StudyState): number {
  return Math.min(state.plan.site.maxArray, state.arrayLimit ?? Infinity);
}

/** The next batch: due trials with equal resources, as many as the limits allow. What it takes is added to `usage`. */
export function admit(state: StudyState, usage: SiteUsage, now: number, most = Infinity): Admission {
  const { due, room } = submittable(state, usage, now);
  const size = Math.min(room, arraySize(state), most);
  const { machine } = state.plan.site;
  let batch: (Batch & { key: string }) | undefined;
  for (const trial of due) {
    if ((batch?.offers.length ?? 0) >= size) break;
    const { resources, problem } = demandOf(state, trial);
    const impossible = problem ?? (machine && neverFits(machine, resources));
    if (impossible) return batch ? { batch } : { impossible: `${trialLabel(trial.trial)} cannot run: ${impossible}` };
    const key = JSON.stringify([resources, Math.min(0, trial.trial)]);
    if (batch && batch.key !== key) continue;
    const grant = usage.grant(state.plan, resources);
    // Smaller trials do not overtake, or a large one might wait for ever.
    if (!grant) break;
    batch ??= { key, resources, offers: [] };
    batch.offers.push({ trial: trial.trial, attempt: nextAttemptNumber(trial), grant });
  }
  return batch && { batch };
}

/** Roughly how many calls to the scheduler could be made now. */
export function callsWanted(state: StudyState, usage: SiteUsage, now: number): number {
  const { room } = submittable(state, usage, now);
  return room > 0 && admit(state, usage, now, 1) ? Math.ceil(room / arraySize(state)) : 0;
}

import { formatSpan } from '../../../results/analysis/format.ts';
import type { StudyData } from '../../../results/analysis/model.ts';
import { extent } from '../../../results/analysis/statistics.ts';
import { runMs, waitMs } from '../../../results/analysis/usage.ts';
import { PAUSED_BY_REQUEST } from '../../../study/state.ts';
import { isSettled } from '../../../study/trial.ts';
import { plural } from '../../../values/collections.ts';
import type { EngineHealth, Status } from '../../messages.ts';

/** A trial is overdue when it has run this many times as long as any that succeeded, and this much longer. */
const OVERDUE = { factor: 3, marginMs: 5 * 60_000, fewestToCompare: 3 };
const LONG_WAIT_MS = 15 * 60_000;
const SILENT_SECONDS = 60;

export interface Concern {
  /** `stuck` will not clear by itself; `doubt` may; `note` is only worth knowing. */
  level: 'stuck' | 'doubt' | 'note';
  text: string;
  /** Where to look: a trial, the failed trials or the cluster view. */
  see?: number | 'failed' | 'cluster';
}

export function isSilent({ silent_seconds }: EngineHealth['processes'][number]): boolean {
  return silent_seconds >= SILENT_SECONDS;
}

export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? '' : '.'}`;
}

function slowTrials({ trials }: StudyData, now: number): Concern[] {
  const lastOf = (state: string) =>
    trials.flatMap(({ trial, attempts, ...row }) =>
      row.state === state && attempts.length > 0 ? { trial, ...attempts.at(-1)! } : [],
    );
  const concerns: Concern[] = [];
  const successes = trials.flatMap(({ state, attempts }) => (state === 'succeeded' ? attempts : []));
  const [, longestMs] = extent(successes.map((attempt) => runMs(attempt, now)));
  const limitMs = Math.max(OVERDUE.factor * longestMs, longestMs + OVERDUE.marginMs);
  const overdue = lastOf('running').filter((attempt) => runMs(attempt, now) > limitMs);
  if (overdue[0] && successes.length >= OVERDUE.fewestToCompare) {
    const others = overdue.length > 1 ? ` In all, ${overdue.length} are overdue.` : '';
    const text = `Trial ${overdue[0].trial} is overdue: it has run for ${formatSpan(runMs(overdue[0], now))}, and none that succeeded took over ${formatSpan(longestMs)}.${others}`;
    concerns.push({ level: 'doubt', text, see: overdue[0].trial });
  }
  const [, waitedMs] = extent(lastOf('queued').map((attempt) => waitMs(attempt, now)));
  if (waitedMs > LONG_WAIT_MS && !trials.some(({ state }) => state === 'running')) {
    concerns.push({
      level: 'doubt',
      text: `Nothing runs, and jobs have queued for ${formatSpan(waitedMs)}.`,
      see: 'cluster',
    });
  }
  return concerns;
}

function engineConcerns({ state }: Status, engine: EngineHealth | undefined): Concern[] {
  if (state !== 'running' || !engine) return [];
  if (!engine.running) {
    return [{ level: 'stuck', text: 'The engine is not running. Start it with: studyq engine start', see: 'cluster' }];
  }
  const silent = engine.processes.find(isSilent);
  const text = `The engine on ${silent?.host} has given no sign of life for ${silent?.silent_seconds}s.`;
  return silent ? [{ level: 'doubt', text, see: 'cluster' }] : [];
}

/** What stands in a study's way, the gravest first. */
export function concernsOf(status: Status, data: StudyData, now: number, engine?: EngineHealth): Concern[] {
  const { state, reason, waits, warnings, counts, steps } = status;
  const isHalted = state === 'failed' || (state === 'paused' && reason !== PAUSED_BY_REQUEST);
  const failedStep = Object.values(steps).find((step) => step.state === 'failed')?.trial;
  const hasStuckJobs = waits.some(({ stuck }) => stuck);
  const reasons: Concern[] = reason
    ? [{ level: isHalted || hasStuckJobs ? 'stuck' : 'note', text: sentence(reason), see: failedStep }]
    : [];
  const failures: Concern[] =
    counts.failed > 0 ? [{ level: 'note', text: `${plural(counts.failed, 'trial')} failed.`, see: 'failed' }] : [];
  const openSteps = Object.entries(steps)
    .filter(([, step]) => !isSettled(step.state))
    .map(([name, step]): Concern => ({ level: 'note', text: `The ${name} step is ${step.state}.`, see: step.trial }));
  const all = [
    ...engineConcerns(status, engine),
    ...reasons,
    ...warnings.map((warning): Concern => ({ level: 'doubt', text: sentence(warning) })),
    // With no engine to collect them, trials only seem to run on.
    ...(engine?.running === false ? [] : slowTrials(data, now)),
    ...openSteps,
    ...waits
      .filter(({ stuck }) => !stuck)
      .map((wait): Concern => ({
        level: 'note',
        text: sentence(`${plural(wait.trials, 'trial')} held up: ${wait.reason}`),
        see: 'cluster',
      })),
    ...failures,
  ];
  return (['stuck', 'doubt', 'note'] as const).flatMap((level) => all.filter((concern) => concern.level === level));
}

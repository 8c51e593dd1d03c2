import { type Usage, usageOf } from '../../results/analysis/usage.ts';
import { attemptRows } from '../../results/study-data.ts';
import type { StudyState } from '../../study/state.ts';
import type { Trial } from '../../study/trial.ts';

function plus(total: Usage, { attempts, forgiven = 0 }: Trial, now: number): Usage {
  // The attempts before a retry were counted when the trial settled last.
  const more = usageOf([{ attempts: attemptRows(attempts.slice(forgiven)) }], now);
  for (const key of Object.keys(more) as (keyof Usage)[]) more[key] += total[key];
  return more;
}

/** The compute that a study's trials have used, without keeping the trials. */
export class Tally {
  private settled = usageOf([], 0);

  settle(trial: Trial): void {
    this.settled = plus(this.settled, trial, 0);
  }

  total({ live }: StudyState, now: number): Usage {
    const trials = [...live.values()].filter(({ trial, attempts }) => trial >= 0 && attempts.length > 0);
    return trials.reduce((total, trial) => plus(total, trial, now), this.settled);
  }
}

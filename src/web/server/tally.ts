import type { TrialRow } from '../../results/analysis/model.ts';
import { type Usage, usageOf } from '../../results/analysis/usage.ts';
import { attemptRows } from '../../results/study-data.ts';
import type { StudyState } from '../../study/state.ts';
import type { Trial } from '../../study/trial.ts';

/** The attempts before a retry were counted when the trial settled last. */
const uncounted = ({ attempts, forgiven = 0 }: Trial): Pick<TrialRow, 'attempts'> => ({
  attempts: attemptRows(attempts.slice(forgiven)),
});

/** The compute that a study's trials have used, without keeping the trials. */
export class Tally {
  private readonly settled = usageOf([], 0);

  settle(trial: Trial): void {
    usageOf([uncounted(trial)], 0, this.settled);
  }

  total({ live }: StudyState, now: number): Usage {
    const trials = [...live.values()].filter(({ trial, attempts }) => trial >= 0 && attempts.length > 0);
    return usageOf(trials.map(uncounted), now, { ...this.settled });
  }
}

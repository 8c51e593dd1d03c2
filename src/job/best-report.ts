import { type Goal, lossOf, type Metric, type Metrics } from '../study/objective.ts';

/** The values that go with a trial's best report, whether they are written ahead of it or behind it. */
export class BestReport {
  metrics = new Map<string, Metric>();
  private loss = Infinity;
  private step: number | undefined;
  private isLatest = false;
  /** Without steps, the first round shows which metrics come ahead of the objective. */
  private leading: Set<string> | undefined;

  constructor(private readonly goal: Goal) {}

  /** `latest` holds the last value of each metric that is kept, this report's included. */
  note(report: Metrics, step: number | undefined, latest: Map<string, Metric>): void {
    if (Object.hasOwn(report, this.goal.metric)) {
      const loss = lossOf(this.goal, report);
      this.leading ??= new Set(latest.keys());
      this.isLatest = loss < this.loss;
      if (this.isLatest) [this.loss, this.step, this.metrics] = [loss, step, new Map(latest)];
    } else if (this.isLatest && step === this.step) {
      for (const [name, value] of Object.entries(report)) {
        if (latest.has(name) && (step !== undefined || !this.leading?.has(name))) this.metrics.set(name, value);
      }
    }
  }
}

import { Ledger } from '../directory/ledger.ts';
import type { Goal } from '../study/objective.ts';
import type { Trial } from '../study/trial.ts';
import type { StudyInfo, TrialRow } from './analysis/model.ts';
import { bestOverTime, type Trend, trendOf } from './analysis/progress.ts';
import { studyInfo } from './study-data.ts';

/** Each analysis is followed by a rest this many times as long, so a huge study costs a share of one CPU. */
const REST_FACTOR = 20;

export interface Course {
  trend: Trend;
  /** Each result in the order in which they came, and the best up to it. */
  values: number[];
  bests: number[];
}

/** Only what a trend needs, since a million of these may be held. */
function slimRow({ metric }: Goal, { trial, state, metrics, attempts }: Trial): TrialRow {
  const last = { attempt: attempts.length, submittedAt: 0, cpus: 0, endedAt: attempts.at(-1)?.endedAt };
  return { trial, state, params: {}, metrics: { [metric]: metrics[metric] ?? null }, attempts: [last] };
}

/** How a study's first objective has gone. It reads the journal once, and from then on only what is new. */
export class TrendFollower {
  private readonly rows: (TrialRow | undefined)[] = [];
  private readonly study: StudyInfo;
  private ledger: Ledger | undefined;
  private seen = '';
  private restsUntil = 0;
  private running: Promise<void> | undefined;
  course: Course | undefined;

  constructor(private readonly followed: Ledger) {
    this.study = studyInfo(followed.identity.name, followed.state);
  }

  /** Brings `course` up to date, unless that is under way or was done too lately. */
  update(): Promise<void> {
    if (Date.now() < this.restsUntil) return Promise.resolve();
    return (this.running ??= this.analyse().finally(() => (this.running = undefined)));
  }

  /** The same, whatever it costs. */
  async settle(): Promise<void> {
    await this.running;
    await this.analyse();
  }

  private async analyse(): Promise<void> {
    const { study, rows } = this;
    const [goal] = study.goals;
    if (!goal || this.seen === this.followed.version) return;
    this.ledger ??= await Ledger.open(this.followed.layout.root, (trial) => {
      if (trial.trial >= 0) rows[trial.trial] = trial.state === 'succeeded' ? slimRow(goal, trial) : undefined;
    });
    await this.ledger.refresh();
    this.seen = this.ledger.version;
    const began = Date.now();
    const { live } = this.ledger.state;
    // A trial that is being run again has no result meanwhile.
    const trials = rows.filter((row): row is TrialRow => row !== undefined && !live.has(row.trial));
    const data = { study, trials, curves: [], now: began };
    const results = bestOverTime(data, goal);
    const [values, bests] = [results.map(({ value }) => value), results.map(({ best }) => best)];
    this.course = { trend: trendOf(data, goal), values, bests };
    this.restsUntil = Date.now() + REST_FACTOR * (Date.now() - began);
  }
}

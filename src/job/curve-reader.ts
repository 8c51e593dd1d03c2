import type { Layout } from '../directory/layout.ts';
import { required } from '../errors.ts';
import { CurveBuilder } from '../study/curve.ts';
import type { Plan } from '../study/plan.ts';
import type { Trial } from '../study/trial.ts';
import { LineReader } from './lines.ts';
import { matchPatterns } from './patterns.ts';
import { parseLines } from './report-line.ts';

/** Follows a trial's first objective through its attempts, reading each byte once. */
export class CurveReader {
  readonly curve: CurveBuilder;
  /** The last call left a part of the file unread. */
  isBehind = false;
  private readonly isInLog: boolean;
  private attempt: number;
  private lines: LineReader | undefined;

  /** `forgiven` attempts came before a person's retry, and are no part of the curve. */
  constructor(
    private readonly layout: Layout,
    private readonly plan: Pick<Plan, 'objective' | 'patterns'>,
    readonly forgiven = 0,
  ) {
    const goal = required(plan.objective.goals[0], 'an objective');
    this.curve = new CurveBuilder(goal, plan.objective.use);
    this.isInLog = Object.hasOwn(plan.patterns, goal.metric);
    this.attempt = forgiven + 1;
  }

  /** Returns whether there was anything new. It stops soon after `mostBytes`. */
  async readOn({ trial, attempts }: Trial, mostBytes = Infinity): Promise<boolean> {
    let hasNews = false;
    for (; this.attempt <= attempts.length; this.attempt++) {
      const { phase } = attempts[this.attempt - 1]!;
      const files = this.layout.attempt(trial, this.attempt);
      if (!this.lines) this.curve.beginAttempt(attempts[this.attempt - 2]?.outcome === 'checkpointed');
      this.lines ??= new LineReader(this.isInLog ? files.log : files.metrics);
      const { offset } = this.lines;
      for await (const lines of this.lines.readOn(phase === 'ended')) {
        const reports = this.isInLog ? matchPatterns(this.plan.patterns, lines) : parseLines(lines).reports;
        for (const report of reports) this.curve.add(report);
        hasNews ||= reports.length > 0;
        this.isBehind = this.lines.offset - offset >= mostBytes;
        if (this.isBehind) return hasNews;
      }
      if (phase !== 'ended') break;
      this.lines = undefined;
    }
    this.isBehind = false;
    return hasNews;
  }
}

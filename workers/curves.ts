import pMap from 'p-map';
import { Ledger } from '../src/directory/ledger.ts';
import { CurveReader } from '../src/job/curve-reader.ts';
import type { Curve, StoppingRule } from '../src/search/stopping/rule.ts';
import { RULES } from '../src/search/stopping/rules.ts';
import { addedNames, type EarlyStopping } from '../src/study/plan.ts';
import type { StudyState } from '../src/study/state.ts';
import { isSettled, kills, type Trial } from '../src/study/trial.ts';
import { FILE_CONCURRENCY } from '../src/system/files.ts';
import { groupBy } from '../src/values/collections.ts';

/** Running trials are compared with this many that ended last. */
const REMEMBERED = 1000;

interface Followed {
  reader: CurveReader;
  /** How many of its reports have passed the rule. */
  cleared: number;
}

export function judgeable({ live }: StudyState): Trial[] {
  return [...live.values()].filter(({ trial, state, halt }) => trial >= 0 && state === 'running' && !kills(halt));
}

/** One study's learning curves. They live in its trials' files, so a restart only reads them again. */
export class Curves {
  private readonly followed = new Map<number, Followed>();

  private constructor(
    private readonly ledger: Ledger,
    private readonly ended: Map<number, Trial>,
  ) {}

  static async open(directory: string): Promise<Curves> {
    const ended = new Map<number, Trial>();
    const remember = (trial: Trial): void => {
      ended.delete(trial.trial);
      ended.set(trial.trial, trial);
      if (ended.size > REMEMBERED) ended.delete(ended.keys().next().value!);
    };
    return new Curves(await Ledger.open(directory, remember), ended);
  }

  /** The running trials that the rule would stop, with its reasons; undefined if no report is new. */
  async judge({ rule, options }: EarlyStopping): Promise<{ trial: Trial; cause: string }[] | undefined> {
    await this.ledger.refresh();
    const { state } = this.ledger;
    const started = [...state.live].filter(([number, { attempts }]) => number >= 0 && attempts.length > 0);
    const trials = new Map([...this.ended, ...started]);
    for (const number of this.followed.keys()) if (!trials.has(number)) this.followed.delete(number);
    const news = await pMap(trials.values(), (trial) => this.follow(trial).reader.readOn(trial), FILE_CONCURRENCY);
    if (!news.includes(true)) return undefined;
    const running = new Set(judgeable(state));
    // Trials of different rungs or generations have trained for different lengths.
    const added = addedNames(state.plan);
    const leagues = groupBy(trials.values(), ({ params }) => added.map((name) => params[name]).join());
    return [...leagues.values()].flatMap((league) => {
      const entries = league
        .map((trial) => ({ trial, curve: this.curveOf(trial) }))
        .filter(({ curve }) => curve.steps.length > 0);
      const judge = (RULES as Record<string, StoppingRule>)[rule]!(
        options,
        entries.map(({ curve }) => curve),
      );
      return entries
        .filter(({ trial }) => running.has(trial))
        .flatMap(({ trial, curve }) => {
          const followed = this.follow(trial);
          const ruling = judge(curve, Math.min(followed.cleared, curve.steps.length));
          if (ruling === 'pass') followed.cleared = curve.steps.length;
          return typeof ruling === 'string' ? [] : { trial, cause: ruling.stop };
        });
    });
  }

  private curveOf(trial: Trial): Curve {
    const { steps, losses } = this.follow(trial).reader.curve;
    const state = !isSettled(trial.state) ? 'running' : trial.state === 'succeeded' ? 'succeeded' : 'ended';
    return { trial: trial.trial, state, steps, losses };
  }

  private follow({ trial, forgiven = 0 }: Trial): Followed {
    const known = this.followed.get(trial);
    if (known?.reader.forgiven === forgiven) return known;
    const { layout, state } = this.ledger;
    const followed = { reader: new CurveReader(layout, state.plan, forgiven), cleared: 0 };
    this.followed.set(trial, followed);
    return followed;
  }
}

import { compareTrials } from '../study/objective.ts';
import type { Trial } from '../study/trial.ts';
import { Ledger } from './ledger.ts';

/** Every trial of a study, settled or not, kept in step with its journal. */
export class History {
  private constructor(
    readonly ledger: Ledger,
    private readonly settled: Map<number, Trial>,
  ) {}

  static async open(directory: string): Promise<History> {
    const settled = new Map<number, Trial>();
    return new History(await Ledger.open(directory, (trial) => settled.set(trial.trial, trial)), settled);
  }

  trial(number: number): Trial | undefined {
    return this.ledger.state.live.get(number) ?? this.settled.get(number);
  }

  /** The trials that succeeded, best first. */
  ranked(): Trial[] {
    const { objective } = this.ledger.state.plan;
    return this.trials()
      .filter(({ state }) => state === 'succeeded')
      .sort((a, b) => compareTrials(objective, a, b));
  }

  /** In order of their numbers. */
  trials(): Trial[] {
    return Array.from({ length: this.ledger.state.issued }, (_, number) => this.trial(number) as Trial);
  }
}

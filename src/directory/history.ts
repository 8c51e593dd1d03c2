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

  /** In order of their numbers. */
  trials(): Trial[] {
    return Array.from({ length: this.ledger.state.issued }, (_, number) => this.trial(number) as Trial);
  }
}

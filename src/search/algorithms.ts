import type { Params } from '../values/params.ts';

/** What a study must know of an algorithm without loading its maths. */
interface Traits<Options> {
  /** Whether it learns from results, so that suggesting far ahead of them would waste trials. */
  learns: boolean;
  /** Whether its trials continue from the checkpoints of earlier ones. */
  continues?: boolean;
  /** Whether it may try the same values again on purpose, so that a small space does not bound its trials. */
  revisits?(options: Options): boolean;
  /** How many points it has, where its options say so and `trials` may be left out. */
  size?(options: Options): number | undefined;
  /** The parameters that it adds to every point, with the values of one that starts afresh. */
  adds?(options: Options): Params;
}

/** Lets each entry name the type of its own options, which the spec's schema has checked. */
function traits<Options = object>(given: Traits<Options>): Traits<object> {
  return given as Traits<object>;
}

const LEARNS = traits({ learns: true });

export const ALGORITHMS = {
  auto: LEARNS,
  gp: LEARNS,
  tpe: LEARNS,
  random: traits<{ replacement?: boolean }>({ learns: false, revisits: ({ replacement = false }) => replacement }),
  grid: traits({ learns: false }),
};

export type AlgorithmName = keyof typeof ALGORITHMS;

export interface AlgorithmChoice {
  algorithm: string;
  options: object;
}

export function traitsOf({ algorithm }: Pick<AlgorithmChoice, 'algorithm'>): Traits<object> {
  return ALGORITHMS[algorithm as AlgorithmName];
}

export function startingParams(choice: AlgorithmChoice): Params {
  return traitsOf(choice).adds?.(choice.options) ?? {};
}

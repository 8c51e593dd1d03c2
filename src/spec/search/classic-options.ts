import * as z from 'zod';
import type { CemOptions } from '../../search/classic/cem.ts';
import type { CmaesOptions } from '../../search/classic/cmaes/cmaes.ts';
import type { DeOptions } from '../../search/classic/de.ts';
import type { GeneticOptions } from '../../search/classic/genetic.ts';
import type { LocalOptions } from '../../search/classic/local.ts';
import type { OnePlusOneOptions } from '../../search/classic/one-plus-one.ts';
import type { PbtOptions } from '../../search/classic/pbt.ts';
import type { PsoOptions } from '../../search/classic/pso.ts';
import type { HalvingOptions } from '../../search/classic/rungs.ts';
import { byShape, listOf, numeric, table, text, whole } from '../fields.ts';

const MOST = 100_000;

const between = (least: number, most: number): z.ZodType<number> => numeric(z.number().min(least).max(most));
const positive = numeric(
  z
    .number()
    .max(1e15)
    .refine((number) => number > 0, 'it must be above 0'),
);
const sigma = between(0.0001, 0.5);
const factors = listOf(positive).refine((list) => list.length > 0, 'it needs at least one factor, as in [0.8, 1.2]');
const crossover = byShape<'two_points' | number>((value) =>
  typeof value === 'string' ? z.enum(['two_points']) : between(0, 1),
);

const cmaes: z.ZodType<CmaesOptions> = table({ sigma, population: whole(4, MOST) });
const cem: z.ZodType<CemOptions> = table({ elite: whole(1, MOST), restarts: z.boolean(), rounding: z.boolean() });
const local: z.ZodType<LocalOptions> = table({ factors });
const genetic: z.ZodType<GeneticOptions> = table({ mutation_rate: between(0, 1), startup_trials: whole(1, MOST) });
const de: z.ZodType<DeOptions> = table({ population: whole(4, MOST), weight: between(0.01, 2), crossover });
const one_plus_one: z.ZodType<OnePlusOneOptions> = table({ sigma });
const pso: z.ZodType<PsoOptions> = table({
  population: whole(2, MOST),
  inertia: between(0, 1),
  own_pull: between(0, 4),
  swarm_pull: between(0, 4),
});
const halving: z.ZodType<HalvingOptions> = table({
  min_resource: positive,
  max_resource: positive,
  factor: between(1.1, 100),
  skip_rungs: whole(0, 100),
  finalists: whole(1, MOST),
  resource_name: text,
  sampler: z.enum(['random', 'tpe']),
});
const pbt: z.ZodType<PbtOptions> = table({
  population: whole(2, MOST),
  generations: whole(1, MOST),
  factors,
  fraction: between(0.01, 0.5),
  frozen: listOf(text),
});

/** The options of the algorithms that fit no model. */
export const CLASSIC_OPTIONS = { sobol: table({}), cmaes, cem, local, genetic, de, one_plus_one, pso, halving, pbt };

import { z } from 'zod';
import type { TpeOptions } from '../../search/tpe/tpe.ts';
import { numeric, table, whole } from '../fields.ts';

const tpe: z.ZodType<TpeOptions> = table({
  startup_trials: whole(1, 1_000_000),
  candidates: whole(1, 10_000),
  good_fraction: numeric(z.number().min(0.001).max(0.9)),
});

/** The options of the algorithms that fit a model to the results. */
export const MODEL_OPTIONS = { auto: table({}), gp: table({}), tpe };

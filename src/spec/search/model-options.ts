import * as z from 'zod';
import type { GpOptions } from '../../search/gp/gp.ts';
import type { TpeOptions } from '../../search/tpe/tpe.ts';
import { numeric, table, whole } from '../fields.ts';

const gp: z.ZodType<GpOptions> = table({
  startup_trials: whole(1, 1_000_000),
  candidates: whole(1, 10_000),
  max_points: whole(20, 1000),
});

const tpe: z.ZodType<TpeOptions> = table({
  startup_trials: whole(1, 1_000_000),
  candidates: whole(1, 10_000),
  good_fraction: numeric(z.number().min(0.001).max(0.9)),
});

/** The options of the algorithms that fit a model to the results. */
export const MODEL_OPTIONS = { auto: table({}), gp, tpe };

import * as z from 'zod';
import type { AshaOptions } from '../../search/stopping/asha.ts';
import type { MedianOptions } from '../../search/stopping/median.ts';
import type { RankOptions } from '../../search/stopping/rank.ts';
import { numeric, table, whole } from '../fields.ts';

const atLeast = (least: number): z.ZodType<number> => numeric(z.number().min(least));

const asha: z.ZodType<AshaOptions> = table({
  min_step: numeric(
    z.number().refine((step) => step > 0, 'it must be above 0, as the later rungs are multiples of it'),
  ),
  factor: numeric(z.number().min(1.1).max(100)),
  min_trials: whole(2, 1000),
});
const median: z.ZodType<MedianOptions> = table({ min_step: atLeast(0), min_trials: whole(1, 1000) });
const rank: z.ZodType<RankOptions> = table({ target_rank: atLeast(0), deviations: atLeast(0) });

/** The keys of `early_stopping` beside `rule`. */
export const STOPPING_OPTIONS = { asha, median, rank };

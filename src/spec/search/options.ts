import { z } from 'zod';
import type { AlgorithmName } from '../../search/algorithms.ts';
import { table, whole } from '../fields.ts';
import { MODEL_OPTIONS } from './model-options.ts';

export const OPTIONS: Record<AlgorithmName, z.ZodType<object>> = {
  ...MODEL_OPTIONS,
  random: table({ replacement: z.boolean() }),
  grid: table({ passes: whole(1, 1_000_000) }),
};

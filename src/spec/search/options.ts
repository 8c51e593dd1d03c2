import * as z from 'zod';
import type { AlgorithmName } from '../../search/algorithms.ts';
import { table, whole } from '../fields.ts';
import { chainOptions } from './chain-options.ts';
import { CLASSIC_OPTIONS } from './classic-options.ts';
import { MODEL_OPTIONS } from './model-options.ts';
import { OUTSIDE_OPTIONS } from './outside-options.ts';

const SAMPLED = { ...MODEL_OPTIONS, ...CLASSIC_OPTIONS, random: table({ replacement: z.boolean() }) };

export const OPTIONS: Record<AlgorithmName, z.ZodType<object>> = {
  ...SAMPLED,
  ...OUTSIDE_OPTIONS,
  grid: table({ passes: whole(1, 1_000_000) }),
  chain: chainOptions({ ...SAMPLED, grid: table({}) }),
};

import { random } from './random.ts';
import type { Sampler } from './sampler.ts';
import { tpe } from './tpe/tpe.ts';

/** Every algorithm but `grid`, which needs no history and is walked by a cursor. */
export const SAMPLERS: Record<string, Sampler> = { auto: tpe, tpe, random };

export function isAdaptive(algorithm: string): boolean {
  return SAMPLERS[algorithm]?.adaptive ?? false;
}

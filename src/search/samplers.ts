import type { AlgorithmName } from './algorithms.ts';
import { MODELS } from './models.ts';
import { random } from './random.ts';
import type { Sampler, SamplerSetup } from './sampler.ts';

/** A grid needs no history and is walked by a cursor. */
type Sampled = Exclude<AlgorithmName, 'grid'>;

const SAMPLERS: Record<Sampled, Sampler<never>> = { ...MODELS, random };

/** The options have been checked against the algorithm's own schema. */
export function createSampler(algorithm: string, setup: SamplerSetup<object>): ReturnType<Sampler> {
  return SAMPLERS[algorithm as Sampled](setup as SamplerSetup<never>);
}

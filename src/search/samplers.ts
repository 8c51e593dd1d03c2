import type { AlgorithmName } from './algorithms.ts';
import { cem } from './classic/cem.ts';
import { chainOf } from './classic/chain.ts';
import { cmaes } from './classic/cmaes/cmaes.ts';
import { de } from './classic/de.ts';
import { genetic } from './classic/genetic.ts';
import { halving } from './classic/halving.ts';
import { local } from './classic/local.ts';
import { onePlusOne } from './classic/one-plus-one.ts';
import { pbt } from './classic/pbt.ts';
import { pso } from './classic/pso.ts';
import { sobol } from './classic/sobol/sobol.ts';
import { MODELS } from './models.ts';
import { random } from './random.ts';
import type { Sampler, SamplerSetup } from './sampler.ts';

/** The others have no maths of ours. */
type Sampled = Exclude<AlgorithmName, 'grid' | 'list' | 'external'>;

const SAMPLERS: Record<Sampled, Sampler<never>> = {
  ...MODELS,
  random,
  sobol,
  cmaes,
  cem,
  local,
  genetic,
  de,
  one_plus_one: onePlusOne,
  pso,
  halving,
  pbt,
  chain: chainOf(createSampler),
};

/** The options have been checked against the algorithm's own schema. */
export function createSampler(algorithm: string, setup: SamplerSetup<object>): ReturnType<Sampler> {
  return SAMPLERS[algorithm as Sampled](setup as SamplerSetup<never>);
}

import type { Params } from '../values/params.ts';
import { buildPoint } from './axis.ts';
import type { Sampler, SamplerInput } from './sampler.ts';

const DRAWS = 200;

export function* randomPoints({ axes, rng }: Pick<SamplerInput, 'axes' | 'rng'>): Generator<Params> {
  for (let draw = 0; draw < DRAWS; draw++) yield buildPoint(axes, (axis) => axis.fromUnit(rng()));
}

export const random: Sampler = { adaptive: false, options: {}, propose: randomPoints };

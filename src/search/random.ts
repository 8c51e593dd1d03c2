import { type Axis, buildPoint } from './axis.ts';
import type { Rng } from './rng.ts';
import type { Proposal, Sampler } from './sampler.ts';

const DRAWS = 200;

export interface RandomOptions {
  replacement?: boolean;
}

export function* randomPoints(axes: Axis[], rng: Rng): Generator<Proposal> {
  for (let draw = 0; draw < DRAWS; draw++) yield { params: buildPoint(axes, (axis) => axis.fromUnit(rng())) };
}

export const random: Sampler<RandomOptions> = ({ axes, options }) =>
  function* ({ rng }) {
    for (const proposal of randomPoints(axes, rng)) yield { ...proposal, again: options.replacement };
  };

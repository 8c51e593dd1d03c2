import type { Params } from '../values/params.ts';
import type { Axis } from './axis.ts';
import type { Rng } from './rng.ts';

/** A trial that has ended. Each loss is an objective turned so that lower is better; null means it failed. */
export interface Observation {
  trial: number;
  params: Params;
  losses: number[] | null;
  /** It was cancelled, or the cluster failed it, which says nothing about its parameters. Samplers never see it. */
  silent?: boolean;
}

export interface SamplerInput {
  axes: Axis[];
  history: Observation[];
  /** Points that are being tried, earlier suggestions of the same batch included. */
  pending: Params[];
  options: Record<string, number>;
  rng: Rng;
}

export interface SamplerOption {
  default: number;
  min: number;
  max: number;
  integer: boolean;
}

export interface Sampler {
  /** Whether it learns from results, so that suggesting far ahead of them would waste trials. */
  adaptive: boolean;
  options: Record<string, SamplerOption>;
  /** Candidates, best first. The caller takes the first that is new. */
  propose(input: SamplerInput): Iterable<Params>;
}

import { Numeral } from '../../values/numeral.ts';
import type { Params } from '../../values/params.ts';

export interface HalvingOptions {
  min_resource?: number;
  max_resource?: number;
  factor?: number;
  skip_rungs?: number;
  finalists?: number;
  resource_name?: string;
  sampler?: 'random' | 'tpe';
}

/** Keeps rounding errors from losing a rung: the logarithm of 243 to the base 3 comes out below 5. */
const SLACK = 1e-9;

export function ladderOf(options: HalvingOptions): { least: number; most: number; factor: number; top: number } {
  const { min_resource: least = 1, factor = 3, skip_rungs = 0, max_resource: most = least * factor ** 2 } = options;
  return { least, most, factor, top: Math.floor(Math.log(most / least) / Math.log(factor) + SLACK) - skip_rungs };
}

/** The parameters that `halving` adds to a point on a rung. A resource that starts whole stays whole. */
export function rungParams(options: HalvingOptions, rung: number): Params {
  const { least, most, factor } = ladderOf(options);
  const amount = Math.min(most, Number((least * factor ** (rung + (options.skip_rungs ?? 0))).toPrecision(12)));
  const resource = Number.isInteger(least) ? Numeral.integer(Math.floor(amount)) : Numeral.float(amount);
  return { [options.resource_name ?? 'resource']: resource.text, rung: String(rung) };
}

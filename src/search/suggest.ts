import { required } from '../errors.ts';
import { type Params, paramsKey } from '../values/params.ts';
import { type Axis, toAxes } from './axis.ts';
import { walkGrid } from './grid.ts';
import { createRng } from './rng.ts';
import type { Observation } from './sampler.ts';
import { SAMPLERS } from './samplers.ts';
import type { Space } from './space.ts';

export interface SuggestRequest {
  space: Space;
  algorithm: string;
  options: Record<string, number>;
  seed: number;
  history: Observation[];
  pending: Params[];
  /** The number of the first new trial, which selects its random stream. */
  firstTrial: number;
  count: number;
}

/** The last resort when a finite space is nearly used up. */
function* everyPoint(axes: Axis[]): Generator<Params> {
  if (axes.some((axis) => axis.size === Infinity)) return;
  for (const { params } of walkGrid(axes)) yield params;
}

function firstNew(candidates: Iterable<Params>, tried: Set<string>): Params | undefined {
  for (const params of candidates) if (!tried.has(paramsKey(params))) return params;
  return undefined;
}

/** New points, the same for the same request. Fewer than asked for means that the space is spent. */
export function suggest(request: SuggestRequest): Params[] {
  const sampler = required(SAMPLERS[request.algorithm], `the algorithm ${request.algorithm}`);
  const defaults = Object.entries(sampler.options).map(([name, option]) => [name, option.default] as const);
  const options = { ...Object.fromEntries(defaults), ...request.options };
  const axes = toAxes(request.space);
  const history = request.history.filter(({ silent }) => !silent).sort((a, b) => a.trial - b.trial);
  const pending = [...request.pending];
  const tried = new Set([...request.history.map((seen) => seen.params), ...pending].map(paramsKey));
  for (let trial = request.firstTrial; trial < request.firstTrial + request.count; trial++) {
    const rng = createRng(request.seed, trial);
    const point =
      firstNew(sampler.propose({ axes, history, pending, options, rng }), tried) ?? firstNew(everyPoint(axes), tried);
    if (!point) break;
    pending.push(point);
    tried.add(paramsKey(point));
  }
  return pending.slice(request.pending.length);
}

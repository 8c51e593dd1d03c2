import { pointAt, unitOf } from '../axis.ts';
import { bestFirst, successesOf } from '../ranking.ts';
import type { Point, Sampler } from '../sampler.ts';
import { Mixture } from './mixture.ts';

const MOST_GOOD_POINTS = 25;

export interface TpeOptions {
  startup_trials?: number;
  candidates?: number;
  good_fraction?: number;
}

/** The multivariate tree-structured Parzen estimator: try where good points are dense and the others are not. */
export const tpe: Sampler<TpeOptions> =
  ({ axes, options: { startup_trials = 10, candidates = 24, good_fraction = 0.1 } }) =>
  ({ history, pending, rng }) => {
    const successes = bestFirst(successesOf(history));
    if (history.length < startup_trials || successes.length === 0) return [];
    const goodCount = Math.min(MOST_GOOD_POINTS, Math.ceil(successes.length * good_fraction));
    const best = new Set<Point>(successes.slice(0, goodCount));
    // Failed and pending points count as bad, which steers away from crashes and spreads parallel trials out.
    const rest = [...history.filter((seen) => !best.has(seen)), ...pending];
    const good = new Mixture(
      axes,
      [...best].map(({ unit }) => [...unit]),
      [...best].map((_, rank) => (2 * (goodCount - rank)) / (goodCount + 1)),
    );
    const bad = new Mixture(
      axes,
      rest.map(({ unit }) => [...unit]),
      rest.map(() => 1),
    );
    const scored = Array.from({ length: candidates }, () => {
      const params = pointAt(axes, good.draw(rng));
      const snapped = [...unitOf(axes, params)];
      return { params, score: good.logDensity(snapped) - bad.logDensity(snapped) };
    });
    return scored.sort((a, b) => b.score - a.score);
  };

import type { Params } from '../../values/params.ts';
import { type Axis, buildPoint, valuesOn } from '../axis.ts';
import { randomPoints } from '../random.ts';
import type { Observation, Sampler, SamplerInput } from '../sampler.ts';
import { Mixture, type UnitPoint } from './mixture.ts';

const MOST_GOOD_POINTS = 25;

function toUnitPoint(axes: Axis[], params: Params): UnitPoint {
  return axes.map((axis) => {
    const values = valuesOn(axis, params);
    // A hand-picked point may lie outside the space.
    return values ? Math.min(1, Math.max(0, axis.toUnit(values))) : NaN;
  });
}

/** Successful trials, best first; several objectives are combined by adding their ranks. */
function ranked(history: Observation[]): Observation[] {
  const rows = history.flatMap((seen) => (seen.losses ? [{ seen, losses: seen.losses, rank: 0 }] : []));
  rows[0]?.losses.forEach((_, objective) => {
    rows.sort((a, b) => a.losses[objective]! - b.losses[objective]! || a.seen.trial - b.seen.trial);
    rows.forEach((row, rank) => (row.rank += rank));
  });
  return rows.sort((a, b) => a.rank - b.rank).map((row) => row.seen);
}

function* propose(input: SamplerInput): Generator<Params> {
  const { axes, history, pending, options, rng } = input;
  const successes = ranked(history);
  if (history.length >= options['startup_trials']! && successes.length > 0) {
    const goodCount = Math.min(MOST_GOOD_POINTS, Math.ceil(successes.length * options['good_fraction']!));
    const best = new Set(successes.slice(0, goodCount));
    // Failed and pending points count as bad, which steers away from crashes and spreads parallel trials out.
    const rest = [...history.filter((seen) => !best.has(seen)).map((seen) => seen.params), ...pending];
    const good = new Mixture(
      axes,
      [...best].map((seen) => toUnitPoint(axes, seen.params)),
      [...best].map((_, rank) => (2 * (goodCount - rank)) / (goodCount + 1)),
    );
    const bad = new Mixture(
      axes,
      rest.map((params) => toUnitPoint(axes, params)),
      rest.map(() => 1),
    );
    const candidates = Array.from({ length: options['candidates']! }, () => {
      const drawn = good.draw(rng);
      const params = buildPoint(axes, (axis, position) => axis.fromUnit(drawn[position]!));
      const snapped = toUnitPoint(axes, params);
      return { params, score: good.logDensity(snapped) - bad.logDensity(snapped) };
    });
    yield* candidates.sort((a, b) => b.score - a.score).map((candidate) => candidate.params);
  }
  yield* randomPoints(input);
}

/** The multivariate tree-structured Parzen estimator: try where good points are dense and the others are not. */
export const tpe: Sampler = {
  adaptive: true,
  options: {
    startup_trials: { default: 10, min: 1, max: 1_000_000, integer: true },
    candidates: { default: 24, min: 1, max: 10_000, integer: true },
    good_fraction: { default: 0.1, min: 0.001, max: 0.9, integer: false },
  },
  propose,
};

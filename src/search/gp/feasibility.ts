import type { Side } from '../cube.ts';
import { logCdfSlope } from '../numerics/normal.ts';
import { misfitAt } from './evidence.ts';
import { evaluationsFor, kernelOf, kernelPrior } from './fit.ts';
import type { Kernel } from './kernel.ts';
import { type Data, Posterior } from './posterior.ts';
import { centresOf, mostProbable, type Values } from './prior.ts';

/** Which points succeeded. */
export interface Outcomes {
  points: Float64Array[];
  succeeded: boolean[];
}

const SWEEPS = 6;
const DAMPING = 0.6;
const FIT_ROUNDS = 2;
/** Where parameters cause failures, the border is usually sharp and nearly straight. */
const VARIANCE = 150;
const SPAN = 2;

/**
 * A probit classifier by expectation propagation: each outcome is replaced by the noisy value that has the same effect.
 * A trial succeeds if the process there, plus standard normal noise, is above 0.
 */
export function classify(kernel: Kernel, { points, succeeded }: Outcomes): Posterior {
  const signs = Float64Array.from(succeeded, (success) => (success ? 1 : -1));
  const data: Data = { points, values: signs.map((sign) => 3 * sign), noise: signs.map(() => 10) };
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    new Posterior(kernel, data).predict(points).forEach(({ mean, variance }, i) => {
      const [sign, value, noise] = [signs[i]!, data.values[i]!, data.noise[i]!];
      // What the other points say about this one.
      const otherVariance = 1 / Math.max(1e-9, 1 / variance - 1 / noise);
      const otherMean = otherVariance * (mean / variance - value / noise);
      const width = Math.sqrt(1 + otherVariance);
      const z = (sign * otherMean) / width;
      const slope = logCdfSlope(z);
      const precision = 1 / (width ** 2 / Math.max(1e-9, slope * (z + slope)) - otherVariance);
      const wanted = otherMean + (sign * width) / (z + slope);
      data.noise[i] = 1 / (DAMPING * precision + (1 - DAMPING) / noise);
      data.values[i] = data.noise[i] * (DAMPING * precision * wanted + ((1 - DAMPING) * value) / noise);
    });
  }
  return new Posterior(kernel, data);
}

/** The kernel that best explains where trials fail. */
export function fitOutcomes(outcomes: Outcomes, sides: Side[]): Kernel {
  const prior = kernelPrior(
    sides,
    sides.map(() => SPAN),
    VARIANCE,
  );
  const misfitOf = misfitAt(outcomes.points);
  let kernel = kernelOf(centresOf(prior));
  for (let round = 0; round < FIT_ROUNDS; round++) {
    const { values, noise } = classify(kernel, outcomes).data;
    const cost = (numbers: Values<keyof Kernel>) => {
      const misfit = misfitOf(kernelOf(numbers), values, noise);
      const gradient = () => {
        const slopes = misfit.slopes().kernel;
        return { ...slopes, joint: [slopes.joint] };
      };
      return { value: misfit.value, gradient };
    };
    kernel = kernelOf(mostProbable(prior, cost, Math.ceil(evaluationsFor(outcomes.points) / 3)));
  }
  return kernel;
}

import { sum } from '../../values/collections.ts';
import type { Axis } from '../axis.ts';
import { normalDraw, type Rng } from '../rng.ts';

/** A point's place on each axis's unit interval; NaN where the axis is inactive. */
export type UnitPoint = number[];

/** The standard normal distribution function, within 1e-7 (Abramowitz and Stegun 26.2.17). */
export function normalCdf(z: number): number {
  const t = 1 / (1 + 0.2316419 * Math.abs(z));
  const series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  const tail = (series * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
  return z > 0 ? 1 - tail : tail;
}

/** One axis of every kernel. A kernel whose centre is NaN knows nothing about the axis, and is uniform on it. */
interface Kernels {
  draw(kernel: number, rng: Rng): number;
  /** Adds each kernel's log density at `unit` to its total. */
  addLogDensity(unit: number, totals: Float64Array): void;
}

/** Each kernel reaches to its farther neighbour: wide where points are sparse, narrow where they gather. */
function neighbourWidths(centres: Float64Array, narrowest: number): Float64Array {
  const order = [...centres.keys()].filter((i) => !Number.isNaN(centres[i])).sort((a, b) => centres[a]! - centres[b]!);
  const floor = Math.max(narrowest, 1 / Math.min(100, order.length + 2));
  const widths = new Float64Array(centres.length);
  order.forEach((kernel, rank) => {
    const gap = (neighbour: number | undefined): number =>
      neighbour === undefined ? 0 : Math.abs(centres[neighbour]! - centres[kernel]!);
    widths[kernel] = Math.max(floor, gap(order[rank - 1]), gap(order[rank + 1]));
  });
  return widths;
}

function orderedKernels(centres: Float64Array, size: number): Kernels {
  const widths = neighbourWidths(centres, 0.5 / size);
  const logNorms = centres.map((centre, i) => {
    const inside = normalCdf((1 - centre) / widths[i]!) - normalCdf(-centre / widths[i]!);
    return Math.log(widths[i]! * Math.sqrt(2 * Math.PI) * inside);
  });
  return {
    draw(kernel, rng) {
      if (Number.isNaN(centres[kernel])) return rng();
      for (;;) {
        const unit = centres[kernel]! + widths[kernel]! * normalDraw(rng);
        if (unit >= 0 && unit <= 1) return unit;
      }
    },
    addLogDensity(unit, totals) {
      for (let i = 0; i < centres.length; i++) {
        const z = (unit - centres[i]!) / widths[i]!;
        if (!Number.isNaN(z)) totals[i]! -= (z * z) / 2 + logNorms[i]!;
      }
    },
  };
}

function unorderedKernels(centres: Float64Array, size: number): Kernels {
  // The chance that a kernel forgets its own value; it shrinks as evidence grows.
  const forget = size / (size + centres.length);
  const [logSame, logOther] = [Math.log(forget + (1 - forget) * size), Math.log(forget)];
  return {
    draw: (kernel, rng) => (Number.isNaN(centres[kernel]) || rng() < forget ? rng() : centres[kernel]!),
    addLogDensity(unit, totals) {
      for (let i = 0; i < centres.length; i++) {
        if (!Number.isNaN(centres[i])) totals[i]! += centres[i] === unit ? logSame : logOther;
      }
    },
  };
}

/**
 * A density with one kernel per point, plus a uniform one. A kernel spans all axes at once, so the mixture
 * learns which values go together.
 */
export class Mixture {
  private readonly kernels: Kernels[];
  private readonly shares: number[];
  private readonly logShares: Float64Array;

  constructor(axes: Axis[], points: UnitPoint[], weights: number[]) {
    const withUniform = [...weights, 1];
    const total = sum(withUniform);
    this.shares = withUniform.map((weight) => weight / total);
    this.logShares = Float64Array.from(this.shares, Math.log);
    this.kernels = axes.map((axis, position) => {
      const centres = Float64Array.from(withUniform, (_, i) => points[i]?.[position] ?? NaN);
      return (axis.ordered ? orderedKernels : unorderedKernels)(centres, axis.size);
    });
  }

  draw(rng: Rng): UnitPoint {
    let remaining = rng();
    const found = this.shares.findIndex((share) => (remaining -= share) < 0);
    return this.kernels.map((axis) => axis.draw(found < 0 ? this.shares.length - 1 : found, rng));
  }

  logDensity(point: UnitPoint): number {
    const totals = this.logShares.slice();
    point.forEach((unit, position) => {
      if (!Number.isNaN(unit)) this.kernels[position]?.addLogDensity(unit, totals);
    });
    const peak = totals.reduce((highest, total) => Math.max(highest, total));
    return peak + Math.log(totals.reduce((mass, total) => mass + Math.exp(total - peak), 0));
  }
}

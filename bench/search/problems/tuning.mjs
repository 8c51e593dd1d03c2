// The problems on which the samplers' designs and constants were chosen.
import {
  choice,
  decades,
  float,
  gaussian,
  int,
  logFloat,
  logInt,
  only,
  problem,
  shifted,
  sum,
  table,
  wells,
} from './parts.mjs';

const { abs, cos, exp, expm1, log1p, log2, max, PI, sin, sqrt, tanh } = Math;
const squares = (z) => sum(z.map((v) => v * v));

const formulas = [
  shifted('ellipsoid', 5, 5, (z) => sum(z.map((v, i) => 1000 ** (i / 4) * v * v)), { rotated: true }),
  shifted('rastrigin', 4, 5, (z) => sum(z.map((v) => v * v + 10 - 10 * cos(2 * PI * v)))),
  shifted('styblinski', 6, 3, (z) =>
    sum(z.map((v) => v - 2.903534).map((x) => (x ** 4 - 16 * x * x + 5 * x) / 2 + 39.166166)),
  ),
  shifted('griewank', 8, 60, (z) => 1 + squares(z) / 4000 - z.reduce((all, v, i) => all * cos(v / sqrt(i + 1)), 1)),
  shifted('zakharov', 5, 6, (z) => {
    const tilt = sum(z.map((v, i) => 0.5 * (i + 1) * v));
    return squares(z) + tilt ** 2 + tilt ** 4;
  }),
  shifted('beale', 2, 4, ([a, b]) =>
    sum([1.5, 2.25, 2.625].map((c, i) => (c - (a + 3) * (1 - (b + 0.5) ** (i + 1))) ** 2)),
  ),
  shifted('wells', 4, 1, wells('wells', 4, 4, 2)),
  shifted('ridge', 6, 5, ([first, ...rest]) => first ** 2 + 10 * sqrt(squares(rest)), { rotated: true }),
  shifted(
    'sparse',
    20,
    1,
    ([a, b, c, d, ...rest]) => log1p(9 * (a + b) ** 2 + 3 * b * b + 5 * c * c) + abs(d) + 0.005 * squares(rest),
  ),
  shifted('powers', 12, 2, (z) => sqrt(sum(z.map((v, i) => abs(v) ** (2 + i / 4)))), { rotated: true }),
];

const wall = problem(
  'wall-4',
  { rate: logFloat(1e-6, 10), decay: logFloat(1e-7, 1), batch: logInt(4, 1024), smoothing: float(0, 0.5) },
  ({ rate, decay, batch, smoothing }) => {
    const step = decades(rate, 2e-2) - 0.5 * decades(batch, 48);
    const stepCost = step < 0 ? 1.5 * tanh(0.3 * step ** 2) : expm1(3 * step ** 2);
    const decayed = decades(decay * rate, 1e-5);
    return (
      stepCost +
      0.2 * tanh(decayed ** 2 * (decayed > 0 ? 1 : 0.1)) +
      0.1 * decades(batch, 48) ** 2 +
      (smoothing - 0.1) ** 2
    );
  },
);

const BOOSTERS = { tree: [0.03, 0, 7], dart: [0.2, 0.02, 4], linear: [0.5, 0.12, 10] };
const boosting = problem(
  'boosting-8',
  {
    booster: choice(...Object.keys(BOOSTERS)),
    growth: choice('depth', 'leaf'),
    rate: logFloat(1e-3, 1),
    rounds: logInt(10, 3000),
    depth: int(1, 14),
    rows: float(0.2, 1),
    columns: float(0.2, 1),
    penalty: logFloat(1e-4, 100),
  },
  ({ booster, growth, rate, rounds, depth, rows, columns, penalty }) => {
    const [bestRate, floor, bestDepth] = BOOSTERS[booster];
    const fit = 0.3 * tanh(0.5 * decades(rate * rounds, 30) ** 2) + 0.03 * decades(rate, bestRate) ** 2;
    const size = 0.04 * log2(depth / bestDepth) ** 2 + (growth === 'leaf' ? 0 : 0.015);
    return (
      floor + fit + size + 0.15 * (rows - 0.8) ** 2 + 0.05 * (1 - columns) + 0.02 * max(0, decades(penalty, 0.5)) ** 2
    );
  },
);

const kernels = problem(
  'conditional-8',
  {
    model: choice('svm', 'forest', 'neighbours'),
    scaled: choice('no', 'yes'),
    cost: only({ model: ['svm'] }, logFloat(1e-3, 1e4)),
    gamma: only({ model: ['svm'] }, logFloat(1e-6, 10)),
    trees: only({ model: ['forest'] }, logInt(5, 1000)),
    leaf: only({ model: ['forest'] }, logInt(1, 100)),
    features: only({ model: ['forest'] }, float(0.05, 1)),
    k: only({ model: ['neighbours'] }, int(1, 50)),
  },
  ({ model, scaled, cost, gamma, trees, leaf, features, k }) => {
    if (model === 'forest') return 0.04 + 0.3 / trees + 0.04 * decades(leaf, 2) ** 2 + 0.1 * (features - 0.3) ** 2;
    const unscaled = scaled === 'no' ? 0.07 : 0;
    if (model === 'neighbours') return unscaled + 0.08 + 0.05 * decades(k, 9) ** 2;
    return unscaled + 0.4 * tanh(0.12 * decades(cost * gamma, 0.2) ** 2 + 0.06 * decades(gamma, 4e-3) ** 2);
  },
);

const noisy = [
  shifted('noisy-bowl', 4, 1, (z) => tanh(squares(z)), { rotated: true, noise: (_, rng) => 0.04 * gaussian(rng) }),
  shifted('noisy-scaled', 7, 1, (z) => sum(z.map((v, i) => 0.6 ** i * v * v)), {
    rotated: true,
    noise: (value, rng) => (value + 0.05) * expm1(0.25 * gaussian(rng)),
  }),
];

const failing = [
  problem(
    'memory-4',
    { batch: logInt(4, 1024), length: logInt(64, 8192), layers: int(2, 24), rate: logFloat(1e-6, 0.1) },
    ({ batch, length, layers, rate }) => {
      if (batch * length * layers > 1e6 || rate > 4e-3) return null;
      return (
        0.1 * decades(batch, 40) ** 2 +
        0.3 * decades(length, 1500) ** 2 +
        0.002 * (layers - 14) ** 2 +
        0.2 * decades(rate, 2e-3) ** 2
      );
    },
  ),
  shifted('island', 5, 1, (z) =>
    z[0] + z[1] > 0.15 || squares(z) > 3 || sin(977 * sum(z)) > 0.95 ? null : log1p(3 * squares(z)),
  ),
];

const tables = [
  table('grid-6', [8, 8, 4, 6, 5, 3], { roughness: 0.03, coupling: 0.4 }),
  table('cells-7', [-4, -4, -4, -4, -4, -4, -4], { roughness: 0.02, coupling: 0.5 }),
  table('table-8', [-2, -3, 4, 3, 6, -2, 6, 5], { roughness: 0.05, coupling: 0.3 }),
];

const ripples = shifted(
  'ripples',
  5,
  10,
  (z) => 1 - exp(-0.15 * sqrt(squares(z))) + 0.02 * sum(z.map((v) => sin(2 * v) ** 2)),
);

export const problems = [...formulas, ripples, wall, boosting, kernels, ...noisy, ...failing, ...tables];

// Problems that played no part in choosing the samplers' designs and constants. Do not tune on them.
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

const { abs, exp, log1p, log2, max, sin, sqrt, tanh } = Math;

const formulas = [
  shifted('cigar', 7, 5, ([first, ...rest]) => first ** 2 + 100 * sum(rest.map((v) => v * v)), { rotated: true }),
  shifted(
    'powell',
    4,
    4,
    ([a, b, c, d]) => (a + 10 * b) ** 2 + 5 * (c - d) ** 2 + (b - 2 * c) ** 4 + 10 * (a - d) ** 4,
  ),
  shifted('alpine', 5, 8, (z) => sum(z.map((v) => abs(v * sin(v) + 0.1 * v) + 0.1 * abs(v)))),
  shifted('hollows', 3, 1, wells('hollows', 3, 5, 4)),
  shifted('schwefel', 9, 5, (z) => sum(z.map((_, i) => sum(z.slice(0, i + 1)) ** 2))),
];

const policy = problem(
  'policy-6',
  {
    rate: logFloat(1e-6, 0.1),
    entropy: logFloat(1e-6, 1),
    horizon: logInt(5, 2000),
    clip: float(0.02, 0.6),
    epochs: int(1, 20),
    value: logFloat(0.01, 10),
  },
  ({ rate, entropy, horizon, clip, epochs, value }) => {
    const step = decades(rate * epochs * clip, 3e-4 * 6 * 0.2);
    const miss = 0.6 * step ** 2 + 0.1 * decades(entropy, 5e-3) ** 2 + 0.5 * decades(horizon, 200) ** 2;
    const collapse = 10 ** (4 * max(0, step - 0.4)) - 1;
    return (
      1 -
      exp(-miss) +
      collapse +
      0.5 * (clip - 0.2) ** 2 +
      0.01 * log2(epochs / 6) ** 2 +
      0.02 * decades(value, 0.5) ** 2
    );
  },
);

const training = problem(
  'training-9',
  {
    optimizer: choice('sgd', 'adam', 'adagrad'),
    schedule: choice('constant', 'step', 'cosine'),
    rate: logFloat(1e-5, 1),
    layers: int(1, 8),
    augment: choice('none', 'flip', 'mix', 'crop'),
    momentum: only({ optimizer: ['sgd'] }, float(0, 0.99)),
    beta: only({ optimizer: ['adam'] }, float(0.5, 0.999)),
    drop: only({ schedule: ['step'] }, logFloat(0.01, 0.9)),
    mix: only({ augment: ['mix'] }, float(0, 2)),
  },
  ({ optimizer, schedule, rate, layers, augment, momentum, beta, drop, mix }) => {
    const [best, floor] = {
      sgd: [0.3 * (1 - momentum), 0.2 * (momentum - 0.85) ** 2],
      adam: [1e-3, 0.02 + 0.3 * (beta - 0.9) ** 2],
      adagrad: [2e-2, 0.07],
    }[optimizer];
    const scheduled = { constant: 0.06, step: 0.015 + 0.04 * decades(drop, 0.2) ** 2, cosine: 0 }[schedule];
    const augmented = { none: 0.1, flip: 0.05, mix: 0.08 * (mix - 0.5) ** 2, crop: 0.03 }[augment];
    return floor + scheduled + augmented + 0.7 * tanh(0.2 * decades(rate, best) ** 2) + 0.03 * log2(layers / 5) ** 2;
  },
);

const noisy = shifted('noisy-cone', 5, 1, (z) => sqrt(0.01 + sum(z.map((v, i) => (v * v) / (i + 1)))) - 0.1, {
  noise: (_, rng) => 0.03 * gaussian(rng) + (rng() < 0.05 ? rng() : 0),
});

const unstable = problem(
  'unstable-5',
  {
    precision: choice('half', 'brain', 'full'),
    rate: logFloat(1e-5, 1),
    warmup: logInt(1, 5000),
    width: logInt(64, 8192),
    decay: float(0, 0.3),
  },
  ({ precision, rate, warmup, width, decay }) => {
    if (rate > (precision === 'half' ? 1e-4 : 1e-3) * sqrt(warmup) || width > (precision === 'full' ? 1000 : 2500)) {
      return null;
    }
    const fit = log1p(0.4 * decades(rate, 0.012) ** 2) + 0.03 * decades(warmup, 400) ** 2;
    return fit + 0.25 * decades(width, 2000) ** 2 + 2 * (decay - 0.1) ** 2 + (precision === 'brain' ? 0 : 0.02);
  },
);

const tables = [
  table('grid-5', [10, 9, 3, 10, 7], { roughness: 0.04, coupling: 0.5 }),
  table('cells-6', [-5, -5, -5, -3, -6, -4], { roughness: 0.03, coupling: 0.4 }),
];

export const problems = [...formulas, policy, training, noisy, unstable, ...tables];

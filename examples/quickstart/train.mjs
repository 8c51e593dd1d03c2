// A one-hidden-layer network, trained by backpropagation. It meets studyq only through STUDYQ_* variables.
import { appendFileSync, readFileSync } from 'node:fs';

const { lr, hidden, activation, optimizer, momentum, epochs } = JSON.parse(readFileSync(process.env.STUDYQ_PARAMS));

let seed = Number(process.env.STUDYQ_SEED);
const random = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;

function spirals(count) {
  return Array.from({ length: count }, (_, i) => {
    const label = i % 2;
    const radius = 0.3 + 2.7 * random();
    const angle = 2.2 * radius + Math.PI * label + 1.2 * (random() - 0.5);
    return { x: radius * Math.cos(angle), y: radius * Math.sin(angle), label };
  });
}
const [training, validation] = [spirals(320), spirals(320)];

// Four numbers for each hidden unit (two inputs, a bias, an output), then the output's bias.
const weights = Float64Array.from({ length: 4 * hidden + 1 }, () => 2 * random() - 1);
const [gradient, mean, spread] = [0, 0, 0].map(() => new Float64Array(weights.length));
const units = new Float64Array(hidden);

function predict({ x, y }) {
  let logit = weights[4 * hidden];
  for (let unit = 0; unit < hidden; unit++) {
    const input = weights[4 * unit] * x + weights[4 * unit + 1] * y + weights[4 * unit + 2];
    units[unit] = activation === 'tanh' ? Math.tanh(input) : Math.max(0, input);
    logit += weights[4 * unit + 3] * units[unit];
  }
  return 1 / (1 + Math.exp(-logit));
}

let updates = 0;
function learn(batch) {
  gradient.fill(0);
  for (const point of batch) {
    const error = (predict(point) - point.label) / batch.length;
    gradient[4 * hidden] += error;
    for (let unit = 0; unit < hidden; unit++) {
      const slope = activation === 'tanh' ? 1 - units[unit] ** 2 : Number(units[unit] > 0);
      const back = error * weights[4 * unit + 3] * slope;
      gradient[4 * unit] += back * point.x;
      gradient[4 * unit + 1] += back * point.y;
      gradient[4 * unit + 2] += back;
      gradient[4 * unit + 3] += error * units[unit];
    }
  }
  updates++;
  gradient.forEach((slope, i) => {
    if (optimizer === 'sgd') {
      mean[i] = momentum * mean[i] + slope;
      weights[i] -= lr * mean[i];
    } else {
      mean[i] = 0.9 * mean[i] + 0.1 * slope;
      spread[i] = 0.999 * spread[i] + 0.001 * slope ** 2;
      weights[i] -= (lr * mean[i]) / (1 - 0.9 ** updates) / (Math.sqrt(spread[i] / (1 - 0.999 ** updates)) + 1e-8);
    }
  });
}

for (let step = 1; step <= epochs; step++) {
  for (let start = 0; start < training.length; start += 16) learn(training.slice(start, start + 16));
  const chances = validation.map((point) => (point.label ? predict(point) : 1 - predict(point)));
  const val_loss = chances.reduce((total, chance) => total - Math.log(chance + 1e-12), 0) / chances.length;
  const accuracy = chances.filter((chance) => chance > 0.5).length / chances.length;
  console.log(`epoch ${step}: val_loss ${val_loss.toFixed(4)}, accuracy ${accuracy.toFixed(3)}`);
  appendFileSync(process.env.STUDYQ_METRICS, `${JSON.stringify({ step, val_loss, accuracy })}\n`);
}

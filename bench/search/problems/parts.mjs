// A problem is {name, space, budget, optimum, evaluate(params, rng)}. `evaluate` returns the loss, or null for a failed
// trial; without `rng` it leaves out the noise.

export const float = (low, high) => ({ type: 'float', low, high });
export const logFloat = (low, high) => ({ type: 'float', low, high, log: true });
export const int = (low, high) => ({ type: 'int', low, high });
export const logInt = (low, high) => ({ type: 'int', low, high, log: true });
export const choice = (...values) => ({ type: 'choice', values });
export const only = (when, axis) => ({ ...axis, when });

export const range = (count) => Array.from({ length: count }, (_, i) => i);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const decades = (value, best) => Math.log10(value / best);
export const gaussian = (rng) => Math.sqrt(-2 * Math.log(1 - rng())) * Math.cos(2 * Math.PI * rng());

/** Mulberry32, seeded by a number or a text. */
export function seededRng(seed) {
  let state =
    typeof seed === 'number' ? seed : Buffer.from(seed).reduce((hash, byte) => Math.imul(hash ^ byte, 16777619), 7);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export function problem(name, space, loss, { optimum = 0, noise = () => 0 } = {}) {
  const evaluate = (params, rng) => {
    const value = loss(params);
    return value === null || !rng ? value : value + noise(value, rng);
  };
  return { name, space, budget: 100, optimum, evaluate };
}

/** A random rotation, by Gram-Schmidt. */
export function rotation(name, size) {
  const rng = seededRng(`${name} rotation`);
  const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
  const rows = [];
  while (rows.length < size) {
    let row = range(size).map(() => gaussian(rng));
    for (const earlier of rows) row = row.map((value, i) => value - dot(row, earlier) * earlier[i]);
    rows.push(row.map((value) => value / Math.sqrt(dot(row, row))));
  }
  return (z) => rows.map((row) => dot(row, z));
}

/** `f` of the offset from a random point, off the centre of a box that reaches `radius` to each side. */
export function shifted(kind, size, radius, f, { rotated = false, ...options } = {}) {
  const name = `${kind}-${size}`;
  const rng = seededRng(name);
  const shift = range(size).map(() => radius * (0.1 + 0.65 * rng()) * (rng() < 0.5 ? -1 : 1));
  const turn = rotated ? rotation(name, size) : (z) => z;
  const space = Object.fromEntries(shift.map((_, i) => [`x${i}`, float(-radius, radius)]));
  return problem(name, space, (params) => f(turn(shift.map((offset, i) => params[`x${i}`] - offset))), options);
}

/** Gaussian wells of falling depth. The offset is from the deepest. */
export function wells(name, size, count, rate) {
  const rng = seededRng(name);
  const all = range(count).map((well) => ({
    depth: 1 - 0.15 * well,
    at: range(size).map(() => (well ? 1.6 * rng() - 0.8 : 0)),
    rates: range(size).map(() => rate * Math.exp(gaussian(rng))),
  }));
  const heightIn = ({ depth, at, rates }, z) => depth * Math.exp(-sum(z.map((v, i) => rates[i] * (v - at[i]) ** 2)));
  return (z) => 1 - Math.max(...all.map((well) => heightIn(well, z)));
}

/**
 * A table like those of real training runs: main effects of falling weight, some interactions, a flat top, and a fixed
 * noise that grows with the loss. A positive size is an ordered axis, and a negative one a choice.
 */
export function table(name, sizes, { roughness, coupling }) {
  const rng = seededRng(name);
  const effects = sizes.map((size) => {
    const [weight, best] = [Math.exp(0.8 * gaussian(rng)), 1.3 * rng() - 0.15];
    const ordered = (level) => 3 * (level / (size - 1) - best);
    return range(Math.abs(size)).map((level) => weight * (size > 0 ? ordered(level) : 1.5 * rng()));
  });
  const partners = sizes.map((_, i) => (i + 1 + Math.floor(rng() * (sizes.length - 1))) % sizes.length);
  const cells = sizes.reduce(
    (rows, size) => rows.flatMap((row) => range(Math.abs(size)).map((i) => [...row, i])),
    [[]],
  );
  const losses = new Map(
    cells.map((cell) => {
      const z = cell.map((level, i) => effects[i][level]);
      const cost = sum(z.map((v, i) => (v + coupling * (z[partners[i]] - 0.5)) ** 2)) / sizes.length;
      const rough = cost * Math.exp(3 * roughness * gaussian(rng)) + roughness * gaussian(rng);
      return [cell.join(), 0.1 + 0.8 * Math.tanh(rough / 6)];
    }),
  );
  const axisOf = (size) => (size > 0 ? int(0, size - 1) : choice(...range(-size)));
  const space = Object.fromEntries(sizes.map((size, i) => [`x${i}`, axisOf(size)]));
  const optimum = [...losses.values()].reduce((a, b) => Math.min(a, b));
  return problem(name, space, (params) => losses.get(sizes.map((_, i) => params[`x${i}`]).join()), { optimum });
}

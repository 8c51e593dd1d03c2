import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toAxes } from '../../src/search/axis.ts';
import { countPoints, nextGridPoints } from '../../src/search/grid.ts';
import { createRng, trialSeed } from '../../src/search/rng.ts';
import { suggest } from '../../src/search/suggest.ts';
import { normalCdf } from '../../src/search/tpe/mixture.ts';
import { paramsKey } from '../../src/values/params.ts';
import { range } from '../support/lab.ts';
import { planOf } from '../support/plans.ts';

const spaceOf = async (params) => (await planOf({ params, search: { trials: 1 } })).space;
const plain = (params) =>
  Object.fromEntries(Object.entries(params).map(([name, text]) => [name, JSON.parse(text as string)]));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Asks until `parallel` trials are pending, then tells the oldest. */
function search(space, algorithm, loss, { seed = 0, trials = 60, parallel = 4 } = {}) {
  const history = [];
  const pending = [];
  while (history.length < trials) {
    const count = Math.min(parallel, trials - history.length) - pending.length;
    pending.push(
      ...suggest({
        space,
        algorithm,
        options: {},
        seed,
        history,
        pending,
        firstTrial: history.length + pending.length,
        count,
      }),
    );
    if (pending.length === 0) break;
    const params = pending.shift();
    const value = loss(plain(params));
    history.push({ trial: history.length, params, losses: value === null ? null : [value] });
  }
  return history;
}

const bestOf = (history) => Math.min(...history.map(({ losses }) => losses?.[0] ?? Infinity));

describe('a grid', () => {
  const choice = (name, size, when?) => ({
    kind: 'choice',
    names: [name],
    rows: range(size).map((i) => [String(i)]),
    ordered: false,
    when,
  });
  const gridOf = ([a, b, c]) => [
    choice('a', a),
    choice('b', b, { a: ['0', '2'] }),
    choice('c', c, { b: ['1'] }),
    choice('d', 2),
  ];

  test('F37: issues each point once, however it is cut into batches and however it grows', () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 3, maxLength: 3 });
    const issuesOnce = (first, more, taken, batch) => {
      const old = { space: gridOf(first), ...nextGridPoints({ space: gridOf(first), cursor: 0 }, [], taken) };
      const space = gridOf(first.map((size, i) => size + more[i] - 1));
      const points = [...old.points];
      for (let next = { cursor: 0, points: [{}] }; next.points.length > 0; points.push(...next.points)) {
        next = nextGridPoints({ space, cursor: next.cursor }, [old], batch);
      }
      expect(new Set(points.map(paramsKey)).size).toBe(points.length);
      expect(points.length).toBe(countPoints(toAxes(space)));
    };
    fc.assert(fc.property(sizes, sizes, fc.nat(12), fc.integer({ min: 1, max: 5 }), issuesOnce), { seed: 1 });
  });
});

describe.each(['random', 'tpe'])('%s', (algorithm) => {
  const MIXED = {
    lr: { low: 1e-5, high: 0.1, log: true },
    width: { low: 1, high: 1000, type: 'int', log: true },
    optimizer: ['adam', 'sgd'],
    momentum: { low: 0, high: 0.9, step: 0.1, when: { optimizer: 'sgd' } },
    seed: { low: 0, high: 2 ** 63, type: 'int' },
  };

  test('keeps to bounds, steps, kinds and conditions', async () => {
    const history = search(await spaceOf(MIXED), algorithm, ({ lr, momentum = 1 }) => lr + momentum);
    expect(history).toHaveLength(60);
    for (const { params } of history) {
      const { lr, width, optimizer } = plain(params);
      expect(lr >= 1e-5 && lr <= 0.1 && width >= 1 && width <= 1000).toBe(true);
      expect(`${params.width} ${params.seed}`).toMatch(/^\d+ \d+$/);
      expect(params.momentum ?? 'inactive').toMatch(optimizer === 'sgd' ? /^0\.\d$/ : /inactive/);
    }
  });

  test('F37: is the same for the same seed and history, and differs between seeds', async () => {
    const space = await spaceOf(MIXED);
    const run = (seed) => search(space, algorithm, ({ lr }) => lr, { seed, trials: 20 });
    expect(run(1)).toEqual(run(1));
    expect(run(2)[0].params).not.toEqual(run(1)[0].params);
  });

  test('tries each point of a finite space once, and then stops', async () => {
    const history = search(
      await spaceOf({ a: range(6), b: { low: 1, high: 5, type: 'int' } }),
      algorithm,
      ({ a, b }) => a + b,
    );
    expect(history).toHaveLength(30);
    expect(new Set(history.map(({ params }) => paramsKey(params))).size).toBe(30);
  });
});

describe('tpe', () => {
  const unit = { low: 0, high: 1 };
  const medianOver = (measure) => median(range(9).map(measure));

  test('finds a far better point than random search', async () => {
    const space = await spaceOf({ x: unit, y: unit, z: { low: 1e-4, high: 1, log: true }, kind: ['a', 'b', 'c'] });
    const loss = ({ x, y, z, kind }) =>
      (x - 0.3) ** 2 + (y - 0.8) ** 2 + (Math.log10(z) / 4 + 0.5) ** 2 + (kind === 'b' ? 0 : 0.1);
    const best = (algorithm) => medianOver((seed) => bestOf(search(space, algorithm, loss, { seed, trials: 80 })));
    expect(best('tpe')).toBeLessThan(best('random') / 4);
  });

  test('is multivariate: it follows a diagonal that neither axis shows alone', async () => {
    const space = await spaceOf({ x: unit, y: unit });
    const rng = createRng(5);
    const history = range(200).map((trial) => {
      const [x, y] = [rng(), rng()];
      return { trial, params: { x: String(x), y: String(y) }, losses: [Math.abs(x - y)] };
    });
    const offsets = range(41).map((seed) => {
      const { x, y } = plain(
        suggest({ space, algorithm: 'tpe', options: {}, seed, history, pending: [], firstTrial: 200, count: 1 })[0],
      );
      return Math.abs(x - y);
    });
    // Drawn axis by axis, the median offset would be 0.29.
    expect(median(offsets)).toBeLessThan(0.1);
  });

  test('steers away from pending trials', async () => {
    const space = await spaceOf({ x: unit });
    const history = range(41).map((trial) => ({
      trial,
      params: { x: String(trial / 40) },
      losses: [Math.abs(Math.abs(trial - 20) - 10)],
    }));
    const shareOnLeft = (crowded) => {
      const pending = range(12).map((i) => ({ x: String(crowded + (i - 6) / 203) }));
      const points = range(30).flatMap((seed) =>
        suggest({ space, algorithm: 'tpe', options: {}, seed, history, pending, firstTrial: 53, count: 1 }),
      );
      return points.filter(({ x }) => Number(x) < 0.5).length / 30;
    };
    expect(shareOnLeft(0.25)).toBeLessThan(0.2);
    expect(shareOnLeft(0.75)).toBeGreaterThan(0.8);
  });

  test('F35: learns to avoid a region that fails', async () => {
    const space = await spaceOf({ x: unit, y: unit });
    const loss = ({ x, y }) => (x > 0.4 ? null : (x - 0.2) ** 2 + (y - 0.5) ** 2);
    const failures = (algorithm) =>
      medianOver((seed) => search(space, algorithm, loss, { seed }).filter(({ losses }) => !losses).length);
    expect(failures('tpe')).toBeLessThan(failures('random') * 0.7);
  });

  test('does not hear of trials that the cluster failed', async () => {
    const space = await spaceOf({ x: unit });
    const history = search(space, 'random', ({ x }) => x, { trials: 20 });
    const silent = range(20).map((i) => ({
      trial: 20 + i,
      params: { x: String(i / 199) },
      losses: null,
      silent: true,
    }));
    const ask = (seen) =>
      suggest({ space, algorithm: 'tpe', options: {}, seed: 0, history: seen, pending: [], firstTrial: 40, count: 3 });
    expect(ask([...history, ...silent])).toEqual(ask(history));
  });

  test("has SciPy's normal distribution", () => {
    expect(normalCdf(-1.5)).toBeCloseTo(0.0668072, 6);
    expect(normalCdf(2)).toBeCloseTo(0.9772499, 6);
  });
});

test('seeds are part of the contract, so they never change', () => {
  expect([trialSeed(0, 0), trialSeed(1, 0), trialSeed(1, 1)]).toMatchInlineSnapshot(`
    [
      225531240,
      1351880212,
      922457319,
    ]
  `);
});

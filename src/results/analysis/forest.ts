/** Every value of a feature is one of this many bins. */
export const BINS = 64;
const SMALLEST_LEAF = 2;

/** A column of bins for each feature. */
export type Columns = Uint8Array[];

interface Split {
  feature: number;
  /** Bins up to this one go left. */
  bin: number;
}

export type Tree = number | (Split & { left: Tree; right: Tree });

const sums = new Float64Array(BINS);
const counts = new Uint32Array(BINS);

function bestSplit(
  columns: Columns,
  targets: number[],
  rows: number[],
  total: number,
  random: () => number,
): Split | undefined {
  let best: Split | undefined;
  let bestScore = (total * total) / rows.length + 1e-9;
  // Among few rows many splits tie, and the first feature must not win them all.
  const offset = Math.floor(random() * columns.length);
  for (let turn = 0; turn < columns.length; turn++) {
    const feature = (turn + offset) % columns.length;
    const column = columns[feature]!;
    let [lowest, highest] = [BINS, 0];
    for (const row of rows) {
      const bin = column[row]!;
      sums[bin]! += targets[row]!;
      counts[bin]!++;
      if (bin < lowest) lowest = bin;
      if (bin > highest) highest = bin;
    }
    let [leftSum, leftCount, previous] = [0, 0, 0];
    for (let bin = lowest; bin <= highest; bin++) {
      if (counts[bin] === 0) continue;
      const rightCount = rows.length - leftCount;
      if (leftCount >= SMALLEST_LEAF && rightCount >= SMALLEST_LEAF) {
        const score = leftSum ** 2 / leftCount + (total - leftSum) ** 2 / rightCount;
        if (score > bestScore) [best, bestScore] = [{ feature, bin: (previous + bin - 1) >> 1 }, score + 1e-9];
      }
      leftSum += sums[bin]!;
      leftCount += counts[bin]!;
      previous = bin;
      sums[bin] = counts[bin] = 0;
    }
  }
  return best;
}

/** A regression tree on these rows, which may repeat. Targets should have a deviation near 1. */
export function growTree(columns: Columns, targets: number[], rows: number[], random: () => number): Tree {
  const total = rows.reduce((sofar, row) => sofar + targets[row]!, 0);
  const split = rows.length >= 2 * SMALLEST_LEAF && bestSplit(columns, targets, rows, total, random);
  if (!split) return total / rows.length;
  const column = columns[split.feature]!;
  const [left, right]: [number[], number[]] = [[], []];
  for (const row of rows) (column[row]! <= split.bin ? left : right).push(row);
  return {
    feature: split.feature,
    bin: split.bin,
    left: growTree(columns, targets, left, random),
    right: growTree(columns, targets, right, random),
  };
}

/** The tree's answer for a row, whose value of the feature `swapped` is taken from the row `donor`. */
export function predict(tree: Tree, columns: Columns, row: number, swapped = -1, donor = row): number {
  let node = tree;
  while (typeof node !== 'number') {
    node = columns[node.feature]![node.feature === swapped ? donor : row]! <= node.bin ? node.left : node.right;
  }
  return node;
}

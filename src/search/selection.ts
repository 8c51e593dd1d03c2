import { bestFirst, type Success } from './ranking.ts';

/** The start of `bestFirst`, without sorting a long history. */
export function bestOf(successes: Success[], count: number): Success[] {
  if (successes[0]?.losses.length !== 1) return bestFirst(successes).slice(0, count);
  const best: Success[] = [];
  for (const seen of successes) {
    const loss = seen.losses[0]!;
    if (best.length === count && loss >= best[count - 1]!.losses[0]!) continue;
    best.splice(best.findLastIndex((other) => other.losses[0]! <= loss) + 1, 0, seen);
    if (best.length > count) best.pop();
  }
  return best;
}

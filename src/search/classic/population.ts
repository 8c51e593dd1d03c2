import { bestFirst, type Success, successesOf } from '../ranking.ts';
import type { SamplerInput } from '../sampler.ts';

/**
 * Points take the seats of a population in turn, whoever proposed them, so no seat waits for a result. `holders` has
 * the best point of each seat, and `leaders` has those same points, best first.
 */
export function seatHolders(
  { all, history }: SamplerInput,
  seats: number,
): { seat: number; holders: Map<number, Success>; leaders: Success[] } {
  const seatOf = new Map(all.map(({ trial }, turn) => [trial, turn % seats]));
  const holders = new Map<number, Success>();
  for (const success of bestFirst(successesOf(history))) {
    const seat = seatOf.get(success.trial)!;
    if (!holders.has(seat)) holders.set(seat, success);
    if (holders.size === seats) break;
  }
  return { seat: all.length % seats, holders, leaders: [...holders.values()] };
}

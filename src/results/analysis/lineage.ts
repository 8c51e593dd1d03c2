import type { TrialRow } from './model.ts';

export interface Descendant {
  row: TrialRow;
  parent: Descendant | undefined;
  /** 1 for a trial that continues none. */
  depth: number;
  /** Whether the searched parameters differ from its parent's. */
  isChanged: boolean;
}

/** Who continues whose checkpoint, by trial number. `searched` leaves out what the algorithm adds. */
export function familyTree(trials: TrialRow[], searched: string[]): Map<number, Descendant> {
  const tree = new Map<number, Descendant>();
  for (const row of trials) {
    const parent = tree.get(row.from ?? NaN);
    const isChanged = parent !== undefined && searched.some((name) => row.params[name] !== parent.row.params[name]);
    tree.set(row.trial, { row, parent, depth: (parent?.depth ?? 0) + 1, isChanged });
  }
  return tree;
}

/** The trial and those that it continues, oldest first. */
export function ancestry(last: Descendant | undefined): Descendant[] {
  const line: Descendant[] = [];
  for (let member = last; member; member = member.parent) line.push(member);
  return line.reverse();
}

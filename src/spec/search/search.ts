import { toAxes, toAxis } from '../../search/axis.ts';
import { countPoints, gridSpan } from '../../search/grid.ts';
import { traitsOf } from '../../search/algorithms.ts';
import type { Space } from '../../search/space.ts';
import type { Goal, Objective } from '../../study/objective.ts';
import type { Search } from '../../study/plan.ts';
import type { Declared } from '../params.ts';
import type { Problems } from '../problems.ts';
import { MOST_TRIALS, type Sections } from '../schema.ts';
import { OPTIONS } from './options.ts';

export function readObjective({ objective }: Sections, problems: Problems): Objective {
  const goals = (['minimize', 'maximize'] as const).flatMap((direction) =>
    (objective?.[direction] ?? []).map((metric): Goal => ({ metric, direction })),
  );
  const twice = goals.find(({ metric }, i) => goals.findIndex((other) => other.metric === metric) < i);
  if (twice) problems.add(['objective', twice.direction], `${twice.metric} is named twice; keep one`);
  if (objective && goals.length === 0 && !problems.at('objective')) {
    problems.add(['objective'], 'it names no metric; write for example {minimize: loss}');
  }
  return { goals, use: objective?.use ?? 'last' };
}

function gridBudget(search: Search, space: Space, declared: Declared[], problems: Problems): number {
  const endless = declared.filter(({ dimension }) => dimension && toAxis(dimension).size === Infinity);
  for (const { path } of endless) {
    problems.add(
      path,
      'a grid cannot try every value of this range; add `points` or `step`, or set search.trials to search it',
    );
  }
  if (endless.length > 0) return 0;
  const axes = toAxes(space);
  const budget = Math.min(countPoints(axes, MOST_TRIALS), search.trials ?? Infinity);
  if (budget > MOST_TRIALS || gridSpan(axes) > Number.MAX_SAFE_INTEGER) {
    const limit = MOST_TRIALS.toLocaleString('en-US');
    problems.add(
      ['params'],
      `the grid has more than ${limit} points; use fewer values, or sample it with search.trials`,
    );
  }
  return budget;
}

/** The search with its defaults, and how many trials it will suggest. */
export function readSearch(
  { search: given = {} }: Sections,
  { space, declared, objective }: { space: Space; declared: Declared[]; objective: Objective },
  problems: Problems,
): { search: Search; budget: number } {
  const algorithm = given.algorithm ?? (given.trials === undefined ? 'grid' : 'auto');
  const search: Search = { ...given, algorithm, seed: given.seed ?? 0, options: {} };
  // A misspelled `trials` must not also be reported as a grid that is too large.
  if (problems.at('search')) return { search, budget: 0 };
  search.options = problems.read(OPTIONS[algorithm], ['search', 'options']) ?? {};
  if (objective.goals.length === 0 && !problems.at('objective')) {
    if (given.target !== undefined) problems.add(['search', 'target'], 'a target needs an `objective`; add one');
    if (given.algorithm !== 'auto' && given.algorithm && traitsOf(search).learns) {
      problems.add(['search', 'algorithm'], `${algorithm} learns from an \`objective\`; add one, or use random`);
    }
    // With nothing to learn from, the best that `auto` can do is to spread its trials out.
    if (algorithm === 'auto') Object.assign(search, { algorithm: 'random', options: {} });
  }
  if (algorithm === 'grid') return { search, budget: gridBudget(search, space, declared, problems) };
  if (given.trials === undefined) {
    problems.add(['search', 'trials'], `is missing; say how many trials ${algorithm} may run`);
  }
  return { search, budget: Math.min(given.trials ?? 0, countPoints(toAxes(space), given.trials)) };
}

import { stripVTControlCharacters } from 'node:util';
import type { Metrics } from '../study/objective.ts';
import { finishesWithin } from '../system/deadline.ts';
import { compilePattern } from '../values/pattern.ts';
import { toMetric } from './report-line.ts';

/** A pattern that backtracks without end must not hold up every other study. */
const PATIENCE_MS = 2000;
/** More would look to the supervisor like workers that have frozen. */
const TRIES = 3;

/** A pattern that ends in \S+ also takes the comma after a number. */
function valueOf(match: RegExpMatchArray): string {
  return (match.slice(1).find(Boolean) ?? match[0]).replace(/(?<=^[\d.eE+-]+|^nan|^-?inf)[,;)\]]$/, '');
}

/** One report for each line on which any pattern matches. Its first group is the value, or else the whole match. */
export function matchPatterns(patterns: Record<string, string>, lines: string[]): Metrics[] {
  if (lines.length === 0) return [];
  const compiled = Object.entries(patterns).map(([name, pattern]) => ({ name, regex: compilePattern(pattern) }));
  let reports: Metrics[] = [];
  const matchLines = (): void => {
    reports = [];
    for (const raw of lines) {
      const line = raw.includes('\x1b') ? stripVTControlCharacters(raw) : raw;
      // Most lines of a long log match nothing, and this finds that out several times faster.
      if (!compiled.some(({ regex }) => line.search(regex) >= 0)) continue;
      const found = compiled.flatMap(({ name, regex }) => {
        const match = [...line.matchAll(regex)].at(-1);
        return match ? [[name, toMetric(valueOf(match))] as const] : [];
      });
      if (found.length > 0) reports.push(Object.fromEntries(found));
    }
  };
  if (finishesWithin(PATIENCE_MS, matchLines, TRIES)) return reports;
  // Keeping the earlier lines' value as the last one would be a wrong result.
  return [Object.fromEntries(compiled.map(({ name }) => [name, 'unknown: a pattern in `metrics` was too slow']))];
}

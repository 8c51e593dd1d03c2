import { open } from 'node:fs/promises';
import type { Layout } from '../directory/layout.ts';
import { lossOf, type Metrics } from '../study/objective.ts';
import type { Plan } from '../study/plan.ts';
import type { ExitRecord, Reports } from '../study/witnesses.ts';
import { ifPresent } from '../system/files.ts';
import { readLines } from './lines.ts';
import { matchPatterns } from './patterns.ts';
import { parseReport } from './report-line.ts';

const MOST_METRICS = 500;

interface Source {
  layout: Layout;
  plan: Pick<Plan, 'patterns' | 'objective'>;
  trial: number;
}

/** One attempt's reports in order; undefined stands for a line that could not be read. */
async function* reportsOf(source: Source, attempt: number, ended: boolean): AsyncGenerator<(Metrics | undefined)[]> {
  const files = source.layout.attempt(source.trial, attempt);
  const { patterns } = source.plan;
  if (Object.keys(patterns).length > 0) {
    for await (const lines of readLines(files.log, ended)) yield matchPatterns(patterns, lines);
  }
  for await (const lines of readLines(files.metrics, ended)) {
    yield lines.filter((line) => line.trim() !== '').map(parseReport);
  }
}

function stepOf(report: Metrics | undefined): number | undefined {
  const step = report?.['step'];
  return typeof step === 'number' ? step : undefined;
}

async function firstStep(source: Source, attempt: number): Promise<number> {
  for await (const reports of reportsOf(source, attempt, true)) {
    const step = reports.map(stepOf).find((found) => found !== undefined);
    if (step !== undefined) return step;
  }
  return Infinity;
}

/** Whether the last of the bytes that the job wrote is here; NFS may show a shorter file, or zeros. */
async function hasBytes(path: string, bytes: number, mayEndInZero = false): Promise<boolean> {
  if (!bytes) return true;
  const file = await ifPresent(open(path, 'r'));
  if (!file) return false;
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(1), 0, 1, bytes - 1);
    return bytesRead === 1 && (mayEndInZero || buffer[0] !== 0);
  } finally {
    await file.close();
  }
}

/**
 * Sums up the reports of attempts `first` to `last`: the latest value of each metric, or with `use: best` the values
 * as they stood at the best report. A later attempt supersedes the steps from its own first one on.
 */
export async function readReports(
  source: Source,
  { first, last, ended, exit }: { first: number; last: number; ended: boolean; exit?: ExitRecord },
): Promise<Reports> {
  const files = source.layout.attempt(source.trial, last);
  const complete =
    !exit || ((await hasBytes(files.metrics, exit.metricsBytes)) && (await hasBytes(files.log, exit.logBytes, true)));
  const cutoffs = new Map([[last, Infinity]]);
  for (let attempt = last; attempt > first; attempt--) {
    cutoffs.set(attempt - 1, Math.min(cutoffs.get(attempt) ?? Infinity, await firstStep(source, attempt)));
  }
  const { goals, use } = source.plan.objective;
  const judged = use === 'best' ? goals[0] : undefined;
  const latest = new Map<string, Metrics[string]>();
  let best: { loss: number; metrics: Metrics } | undefined;
  let step: number | undefined;
  let badLines = 0;
  for (let attempt = first; attempt <= last; attempt++) {
    // A report without a step belongs to the last one that its attempt named.
    let reached: number | undefined;
    for await (const reports of reportsOf(source, attempt, ended || attempt < last)) {
      for (const report of reports) {
        if (!report) badLines++;
        reached = stepOf(report) ?? reached;
        if (!report || (reached ?? -Infinity) >= (cutoffs.get(attempt) ?? Infinity)) continue;
        if (attempt === last && reached !== undefined) step = Math.max(step ?? reached, reached);
        for (const [name, value] of Object.entries(report)) {
          const wanted = latest.size < MOST_METRICS || latest.has(name) || goals.some(({ metric }) => metric === name);
          if (wanted) latest.set(name, value);
        }
        const loss = judged ? lossOf(judged, report) : NaN;
        if (loss < (best?.loss ?? Infinity)) best = { loss, metrics: Object.fromEntries(latest) };
      }
    }
  }
  return { metrics: { ...Object.fromEntries(latest), ...best?.metrics }, step, badLines, complete };
}

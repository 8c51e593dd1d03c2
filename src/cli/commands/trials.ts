import pMap from 'p-map';
import type { Ledger } from '../../directory/ledger.ts';
import { reviveEngine } from '../../engine/revive.ts';
import { readReports } from '../../job/reports.ts';
import { openHistory } from '../../operations/find.ts';
import { trialView, type TrialView } from '../../results/views.ts';
import { addedNames, type Plan, variedNames } from '../../study/plan.ts';
import type { Trial, TrialState } from '../../study/trial.ts';
import { FILE_CONCURRENCY } from '../../system/files.ts';
import { chunks, unique } from '../../values/collections.ts';
import { toJson } from '../../values/json.ts';
import { formatDuration } from '../../values/units.ts';
import { showParam, showSpread } from '../describe.ts';
import { type JsonOption, printJson, say, table, write } from '../output.ts';
import { clean, inertJson } from '../terminal-text.ts';

const METRIC_COLUMNS = 4;

/** A running trial shows what it has reported so far. */
async function liveView({ layout, state: { plan } }: Ledger, trial: Trial): Promise<TrialView> {
  if (trial.state !== 'running') return trialView(layout, trial);
  const span = { first: (trial.forgiven ?? 0) + 1, last: trial.attempts.length, ended: false };
  const { metrics } = await readReports({ layout, plan, trial: trial.trial }, span);
  return trialView(layout, { ...trial, metrics });
}

function trialLines(plan: Plan, views: TrialView[]): string[] {
  const { objective } = plan;
  const varied = [...addedNames(plan), ...variedNames(plan)];
  const reported = unique(views.slice(0, 1000).flatMap(({ metrics }) => Object.keys(metrics)));
  const metrics = unique([...objective.goals.map(({ metric }) => metric), ...reported]).slice(
    0,
    Math.max(METRIC_COLUMNS, objective.goals.length),
  );
  const row = (view: TrialView): string[] => {
    const last = view.attempts.at(-1);
    const note = [
      view.repeats ? `mean of ${view.repeats.trials.length} repeats` : view.repeat > 0 && `repeat ${view.repeat}`,
      view.from !== null && `from trial ${view.from}`,
      view.attempts.length > 1 && `attempt ${view.attempts.length}`,
      last?.cause ?? (last?.outcome ? '' : last?.scheduler),
    ];
    return [
      String(view.trial),
      view.state,
      ...metrics.map((name) => showSpread(view, name).slice(0, 40)),
      ...varied.map((name) => showParam(view.params[name])),
      view.seconds === null ? '' : formatDuration(view.seconds * 1000),
      note.filter(Boolean).join(': '),
    ];
  };
  return table([['TRIAL', 'STATE', ...metrics, ...varied, 'TIME', 'NOTE'], ...views.map(row)]);
}

export async function trialsCommand(
  study: string,
  values: string[],
  options: JsonOption & { state?: TrialState[]; top?: number; directories?: boolean },
): Promise<void> {
  const history = await openHistory(study);
  const { ledger } = history;
  await reviveEngine(say);
  const select = values.length > 0 ? await import('../../operations/select.ts') : undefined;
  const hasValues = select?.valueFilter(ledger.state.plan.space, values);
  const trials = (options.top === undefined ? history.trials() : history.leaders())
    .filter(({ state, params }) => (options.state?.includes(state) ?? true) && (hasValues?.(params) ?? true))
    .slice(0, options.top);
  if (options.directories) {
    const directories = trials.map(({ trial }) => ledger.layout.work(trial));
    const lines = directories.map((path) => `${path}\n`).join('');
    // A program needs the paths as they are.
    return options.json ? printJson(directories) : write(process.stdout.isTTY ? clean(lines) : lines);
  }
  const viewsOf = (some: Trial[]): Promise<TrialView[]> =>
    pMap(some, (trial) => liveView(ledger, trial), FILE_CONCURRENCY);
  if (!options.json) return write(`${clean(trialLines(ledger.state.plan, await viewsOf(trials)).join('\n'))}\n`);
  await write('[');
  for (const [i, some] of chunks(trials, 1000).entries()) {
    await write(inertJson(`${i > 0 ? ',\n' : ''}${(await viewsOf(some)).map(toJson).join(',\n')}`));
  }
  await write(']\n');
}

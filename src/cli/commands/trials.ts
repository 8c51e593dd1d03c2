import pMap from 'p-map';
import type { Ledger } from '../../directory/ledger.ts';
import { reviveEngine } from '../../engine/revive.ts';
import { StudyqError } from '../../errors.ts';
import { readReports } from '../../job/reports.ts';
import { trialBindings, workdirOf } from '../../job/trial-context.ts';
import { mentionNewer, openHistory, openStudy } from '../../operations/find.ts';
import { trialView, type TrialView } from '../../results/views.ts';
import type { Plan } from '../../study/plan.ts';
import type { Trial, TrialState } from '../../study/trial.ts';
import { FILE_CONCURRENCY } from '../../system/files.ts';
import { commandLine } from '../../template/command.ts';
import { chunks, unique } from '../../values/collections.ts';
import { toJson } from '../../values/json.ts';
import { literalText } from '../../values/params.ts';
import { formatDuration } from '../../values/units.ts';
import { showMetric, showParam, showScore } from '../describe.ts';
import { answer, clean, type JsonOption, say, showPath, table, write } from '../output.ts';

const METRIC_COLUMNS = 4;

/** A running trial shows what it has reported so far. */
async function liveView({ layout, state: { plan } }: Ledger, trial: Trial): Promise<TrialView> {
  if (trial.state !== 'running') return trialView(layout, trial);
  const span = { first: (trial.forgiven ?? 0) + 1, last: trial.attempts.length, ended: false };
  const { metrics } = await readReports({ layout, plan, trial: trial.trial }, span);
  return trialView(layout, { ...trial, metrics });
}

function trialLines({ space, objective }: Plan, views: TrialView[]): string[] {
  const varied = space
    .filter((dimension) => dimension.kind === 'range' || dimension.rows.length > 1)
    .flatMap(({ names }) => names);
  const reported = unique(views.slice(0, 1000).flatMap(({ metrics }) => Object.keys(metrics)));
  const metrics = unique([...objective.goals.map(({ metric }) => metric), ...reported]).slice(
    0,
    Math.max(METRIC_COLUMNS, objective.goals.length),
  );
  const row = (view: TrialView): string[] => {
    const last = view.attempts.at(-1);
    const note = [
      view.attempts.length > 1 && `attempt ${view.attempts.length}`,
      last?.cause ?? (last?.outcome ? '' : last?.scheduler),
    ];
    return [
      String(view.trial),
      view.state,
      ...metrics.map((name) => showMetric(view.metrics[name]).slice(0, 40)),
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
  const trials = (options.top === undefined ? history.trials() : history.ranked())
    .filter(({ state, params }) => (options.state?.includes(state) ?? true) && (hasValues?.(params) ?? true))
    .slice(0, options.top);
  if (options.directories) {
    const directories = trials.map(({ trial }) => ledger.layout.work(trial));
    return write(options.json ? `${toJson(directories)}\n` : directories.map((path) => `${path}\n`).join(''));
  }
  const viewsOf = (some: Trial[]): Promise<TrialView[]> =>
    pMap(some, (trial) => liveView(ledger, trial), FILE_CONCURRENCY);
  if (!options.json) return write(`${clean(trialLines(ledger.state.plan, await viewsOf(trials)).join('\n'))}\n`);
  await write('[');
  for (const [i, some] of chunks(trials, 1000).entries()) {
    await write(`${i > 0 ? ',\n' : ''}${(await viewsOf(some)).map(toJson).join(',\n')}`);
  }
  await write(']\n');
}

export async function bestCommand(study: string, options: JsonOption): Promise<void> {
  const { layout, state } = await openStudy(study);
  const { plan, best } = state;
  await mentionNewer(layout.root, say);
  await reviveEngine(say);
  if (plan.objective.goals.length === 0) {
    throw new StudyqError(
      'refused',
      'This study has no `objective`, so no trial is best.',
      '`studyq trials` shows them all.',
    );
  }
  if (!best) throw new StudyqError('refused', `No trial has succeeded${state.stage === 'closed' ? '' : ' yet'}.`);
  const bindings = trialBindings(plan, best);
  const view = {
    ...trialView(layout, best),
    command: commandLine(plan.command, bindings),
    workdir: workdirOf(plan, bindings),
  };
  answer(options, view, () => [
    `Trial ${best.trial}: ${showScore(plan.objective.goals, view)}`,
    '',
    ...table(Object.entries(best.params).map(([name, literal]) => [name, literalText(literal)])).map(
      (line) => `  ${line}`,
    ),
    '',
    `command    ${view.command}`,
    `directory  ${showPath(view.directory)}`,
  ]);
}

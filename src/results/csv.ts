import { stringify } from 'csv-stringify/sync';
import type { History } from '../directory/history.ts';
import { continuesCheckpoints } from '../search/algorithms.ts';
import type { Metric } from '../study/objective.ts';
import { addedNames } from '../study/plan.ts';
import type { Trial } from '../study/trial.ts';
import { abortReplacements, replaceFile } from '../system/files.ts';
import { chunks, unique } from '../values/collections.ts';
import { isNumber, type Literal, literalText } from '../values/params.ts';
import { runSeconds } from './views.ts';

const ROWS_PER_WRITE = 1000;
const NOT_FINITE: Record<string, string> = { NaN: 'NaN', Infinity: 'inf', '-Infinity': '-inf' };

/** A spreadsheet would run text that starts like a formula, so such text gets the apostrophe that marks it as text. */
function textCell(text: string): string {
  return /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
}

function paramCell(literal: Literal | undefined): string {
  if (literal === undefined) return '';
  return isNumber(literal) ? literalText(literal) : textCell(literalText(literal));
}

function metricCell(value: Metric | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  return Object.hasOwn(NOT_FINITE, value) ? (NOT_FINITE[value] as string) : textCell(value);
}

interface Column {
  name: string;
  cell(trial: Trial): string | number | undefined;
}

function columnsOf({ ledger: { state, layout } }: History, trials: Trial[]): Column[] {
  const { space, objective, search } = state.plan;
  const head: Column[] = [
    { name: 'trial', cell: ({ trial }) => trial },
    { name: 'state', cell: (trial) => trial.state },
    ...(trials.some(({ repeat }) => repeat) ? [{ name: 'repeat', cell: ({ repeat = 0 }: Trial) => repeat }] : []),
    ...(continuesCheckpoints(search) ? [{ name: 'from', cell: ({ from }: Trial) => from }] : []),
  ];
  const tail: Column[] = [
    { name: 'attempts', cell: ({ attempts }) => attempts.filter(({ phase }) => phase !== 'unsent').length },
    { name: 'outcome', cell: ({ attempts }) => attempts.at(-1)?.outcome },
    { name: 'exit_code', cell: ({ attempts }) => attempts.at(-1)?.exitCode },
    { name: 'cause', cell: ({ attempts }) => textCell(attempts.at(-1)?.cause ?? '') },
    { name: 'seconds', cell: (trial) => runSeconds(trial) ?? undefined },
    { name: 'host', cell: ({ attempts }) => textCell(attempts.at(-1)?.host ?? '') },
    { name: 'directory', cell: ({ trial }) => layout.trial(trial).slice(layout.root.length + 1) },
  ];
  const taken = new Set([...head, ...tail].map(({ name }) => name));
  const label = (group: string, name: string): string =>
    taken.size === taken.add(name).size ? `${group}.${name}` : name;
  const own = <T>(values: Record<string, T>, name: string): T | undefined =>
    Object.hasOwn(values, name) ? values[name] : undefined;
  const params = [...space.flatMap(({ names }) => names), ...addedNames(state.plan)];
  const reported = new Set<string>();
  for (const { metrics } of trials) for (const name of Object.keys(metrics)) reported.add(name);
  const metrics = unique([...objective.goals.map(({ metric }) => metric), ...reported]);
  return [
    ...head,
    ...params.map((name): Column => ({
      name: label('params', name),
      cell: (trial) => paramCell(own(trial.params, name)),
    })),
    ...metrics.map((name): Column => ({
      name: label('metrics', name),
      cell: (trial) => metricCell(own(trial.metrics, name)),
    })),
    ...tail,
  ];
}

/**
 * `results.csv`: a row for every trial, whatever became of it.
 *
 * A writer that was frozen must not replace the final table by an old one. Either it sees that the study has come to
 * its end meanwhile, or its temporary file was there before that, and the writer of the final table removes it.
 */
export async function writeResults(history: History): Promise<void> {
  const { ledger } = history;
  const { version } = ledger;
  const isEnding = (): boolean => ledger.state.stage === 'finish' || ledger.state.stage === 'closed';
  const isWanted = async (): Promise<boolean> => {
    await ledger.refresh();
    return ledger.version === version || !isEnding();
  };
  if (isEnding()) await abortReplacements(ledger.layout.results);
  const trials = history.trials();
  const columns = columnsOf(history, trials);
  function* lines(): Generator<string> {
    yield stringify([columns.map(({ name }) => textCell(name))]);
    for (const some of chunks(trials, ROWS_PER_WRITE)) {
      yield stringify(some.map((trial) => columns.map((column) => column.cell(trial))));
    }
  }
  await replaceFile(ledger.layout.results, lines(), { isWanted });
}

import type { TrialRow } from '../../../results/analysis/model.ts';
import type { Column } from './columns.ts';

type Test = (row: TrialRow) => boolean;

const ORDERINGS: Record<string, (value: number, bound: number) => boolean> = {
  '<': (value, bound) => value < bound,
  '<=': (value, bound) => value <= bound,
  '>': (value, bound) => value > bound,
  '>=': (value, bound) => value >= bound,
};

const unquoted = (text: string): string => text.replaceAll('"', '');

/** A test, or what is wrong with the term. */
function termTest(term: string, columns: Column[]): Test | string {
  const [, left, operator = '', right = ''] = /^((?:"[^"]*"|[^"<>=!])+)(<=|>=|!=|==?|<|>)(.*)$/s.exec(term) ?? [];
  if (left === undefined) {
    const word = unquoted(term).toLowerCase();
    const searched = columns.filter(({ kind }) => kind !== 'trial');
    const holds = (value: unknown): boolean => typeof value === 'string' && value.toLowerCase().includes(word);
    return (row) => String(row.trial) === word || searched.some(({ value }) => holds(value(row)));
  }
  const column = columns.find(({ name }) => name === unquoted(left));
  if (!column) return `There is no column “${unquoted(left)}”. Put quotes around text that holds < > or =.`;
  // Somebody is still typing.
  if (right === '') return () => true;
  const ordering = ORDERINGS[operator];
  if (ordering) {
    const bound = Number(right);
    if (Number.isNaN(bound)) return `${operator} needs a number, and “${right}” is not one.`;
    return (row) => typeof column.value(row) === 'number' && ordering(column.value(row) as number, bound);
  }
  const choices = (right.match(/(?:"[^"]*"|[^,"])+/g) ?? []).map(unquoted);
  const isOneOf: Test = (row) => {
    const value = column.value(row);
    return choices.some((choice) =>
      typeof value === 'number' ? value === Number(choice) : String(value ?? '') === choice,
    );
  };
  return operator === '!=' ? (row) => !isOneOf(row) : isOneOf;
}

/** Reads terms such as `lr<1e-3 optimizer=adam,sgd memory`, all of which must hold. Faulty ones are passed over. */
export function parseFilter(text: string, columns: Column[]): { test: Test; problems: string[] } {
  const closed = text.replaceAll(/("[^"]*")|\s*(<=|>=|!=|==?|<|>|,)\s*/g, '$1$2');
  const terms = (closed.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((term) => termTest(term, columns));
  const tests = terms.filter((term) => typeof term !== 'string');
  return {
    test: (row) => tests.every((test) => test(row)),
    problems: terms.filter((term) => typeof term === 'string'),
  };
}

export function exampleFilter(columns: Column[], row: TrialRow | undefined): string {
  const terms = columns.flatMap(({ kind, name, value }) => {
    const found = kind === 'param' && row ? value(row) : undefined;
    if (typeof found === 'number') return `${name}<${Number(found.toPrecision(1))}`;
    return typeof found === 'string' && /^\w{1,12}$/.test(found) ? `${name}=${found}` : [];
  });
  const [range, choice] = ['<', '='].map((sign) => terms.find((term) => term.includes(sign)));
  return `${range ?? 'trial<100'} ${choice ?? 'attempts>1'}`;
}

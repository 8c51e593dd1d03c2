import type { Ledger } from '../directory/ledger.ts';
import { type Say, StudyqError } from '../errors.ts';
import { assign, isActive, toAxes, valuesOn } from '../search/axis.ts';
import { countPoints } from '../search/grid.ts';
import type { Space } from '../search/space.ts';
import { splitAssignment } from '../spec/overrides.ts';
import { MOST_TRIALS } from '../spec/schema.ts';
import { suggestName } from '../spec/spelling.ts';
import { askedResources } from '../study/demand.ts';
import type { StudyEvent } from '../study/events.ts';
import type { Plan } from '../study/plan.ts';
import { reopenEvents } from '../study/progress.ts';
import type { StudyState } from '../study/state.ts';
import { unquotablePlaceholders } from '../template/command.ts';
import { toJson } from '../values/json.ts';
import { Numeral } from '../values/numeral.ts';
import { isNumber, type Params } from '../values/params.ts';
import { order } from './steer.ts';

export interface Extension {
  /** How many trials to add to the budget. */
  more?: number;
  parallel?: number;
}

function extendedBudget(state: StudyState, more: number): number {
  const { plan, issued, added } = state;
  // After a stop, "more" counts from the trials that there are.
  const from = state.stopping !== undefined || state.cutShort ? issued - added : plan.budget;
  const size = countPoints(toAxes(plan.space), from + more);
  if (size <= from || state.spent) {
    throw new StudyqError(
      'refused',
      'Every point of this study has been given a trial.',
      'Add values to the spec and enqueue it again.',
    );
  }
  if (from + more > MOST_TRIALS) throw new StudyqError('usage', `A study has at most ${MOST_TRIALS} trials.`);
  return Math.min(from + more, size);
}

export async function extend(ledger: Ledger, { more, parallel }: Extension, say: Say): Promise<void> {
  await order(ledger, 'extend', say, (state): StudyEvent[] => {
    const { plan } = state;
    const budget = more === undefined ? plan.budget : extendedBudget(state, more);
    const search = { ...plan.search, parallel: parallel ?? plan.search.parallel };
    return [
      { type: 'planned', plan: { ...plan, budget, search } },
      ...(more === undefined ? [] : reopenEvents(state, Date.now(), true)),
    ];
  });
}

function usage(message: string): StudyqError {
  return new StudyqError('usage', message);
}

function readAssignments(space: Space, assignments: string[]): Params {
  const names = space.flatMap((dimension) => dimension.names);
  const given: Params = {};
  for (const { key, value } of assignments.map(splitAssignment)) {
    const name = names.includes(key) ? key : key.replace(/^params\./, '');
    const dimension = space.find((each) => each.names.includes(name));
    if (!dimension) throw usage(`${name} is not a parameter of this study; ${suggestName(name, names)}`);
    if (Object.hasOwn(given, name)) throw usage(`${name} is given twice.`);
    given[name] = toJson(value);
    if (dimension.kind === 'choice') continue;
    if (!(value instanceof Numeral) || (dimension.integer && !value.isInteger)) {
      throw usage(`${name} is ${given[name]}, but it must be ${dimension.integer ? 'a whole number' : 'a number'}.`);
    }
    if (!dimension.integer && value.isInteger) given[name] = `${value.text}.0`;
  }
  return given;
}

/** A whole point from `name=value` arguments. Fixed parameters may be left out, and values may lie outside the space. */
function readPoint(plan: Plan, assignments: string[], say: Say): Params {
  const given = readAssignments(plan.space, assignments);
  const params: Params = {};
  const missing: string[] = [];
  for (const axis of toAxes(plan.space)) {
    const values = valuesOn(axis, given) ?? (axis.size === 1 ? axis.at(0) : undefined);
    if (!isActive(axis, params)) {
      if (valuesOn(axis, given) && missing.length === 0) {
        throw usage(`${axis.names.join(', ')} is not active at this point; leave it out.`);
      }
    } else if (values) {
      const unit = axis.toUnit(values);
      if (!(unit > -1e-9 && unit < 1 + 1e-9)) {
        say(`${axis.names.join(', ')} = ${values.join(', ')} lies outside the study's space.`);
      }
      const index = axis.indexOf(values);
      assign(params, axis, index < 0 ? values : axis.at(index));
    } else {
      missing.push(...axis.names.filter((name) => !Object.hasOwn(given, name)));
    }
  }
  if (missing.length > 0) throw usage(`The point also needs ${missing.map((name) => `${name}=...`).join(' ')}`);
  return params;
}

/** The spec was checked for the values in its space, and a hand-picked one may be anything. */
function checkPoint(plan: Plan, params: Params): void {
  const commands = [plan.command, plan.after?.command].filter((command) => typeof command === 'string');
  const unsafe = commands.flatMap(unquotablePlaceholders).find(({ name }) => !isNumber(params[name] ?? '0'));
  if (unsafe) throw usage(`${unsafe.name} must be a number, because of where it stands in the command.`);
  const [problem] = askedResources(plan, { trial: 0, params }).problems;
  if (problem) throw usage(`resources.${problem.key} would be "${problem.found}", but ${problem.problem}.`);
}

/** Adds a hand-picked trial on top of the search's budget, and returns its number. */
export async function addTrial(ledger: Ledger, assignments: string[], say: Say): Promise<number> {
  const params = readPoint(ledger.state.plan, assignments, say);
  checkPoint(ledger.state.plan, params);
  let trial = 0;
  await order(ledger, 'add', say, (state) => {
    trial = state.issued;
    return [...reopenEvents(state, Date.now(), false), { type: 'suggested', points: [params], byHand: true }];
  });
  return trial;
}

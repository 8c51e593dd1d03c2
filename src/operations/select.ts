import { StudyqError } from '../errors.ts';
import type { Space } from '../search/space.ts';
import { splitAssignment } from '../spec/overrides.ts';
import { suggestName } from '../spec/spelling.ts';
import { groupBy } from '../values/collections.ts';
import { toJson } from '../values/json.ts';
import { type Literal, literalKey, literalText, type Params } from '../values/params.ts';

/** Whether a trial has the values that `name=value` arguments ask for. Several for one name are alternatives. */
export function valueFilter(space: Space, assignments: string[]): (params: Params) => boolean {
  const names = space.flatMap((dimension) => dimension.names);
  const wishes = assignments.map((argument) => {
    const { key, value } = splitAssignment(argument);
    const name = names.includes(key) ? key : key.replace(/^params\./, '');
    if (!names.includes(name)) {
      throw new StudyqError('usage', `${name} is not a parameter of this study; ${suggestName(name, names)}`);
    }
    const [wanted, typed] = [literalKey(toJson(value)), argument.slice(key.length + 1)];
    // The text "007" is found as it is shown, without quotes.
    return { name, matches: (literal: Literal) => literalKey(literal) === wanted || literalText(literal) === typed };
  });
  const byName = [...groupBy(wishes, ({ name }) => name)];
  return (params) =>
    byName.every(
      ([name, any]) => Object.hasOwn(params, name) && any.some(({ matches }) => matches(params[name] ?? '')),
    );
}

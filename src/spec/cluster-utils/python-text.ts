import { pythonRepr } from '../../clients/cluster-utils/python-text.ts';
import type { Value } from '../../values/json.ts';

/** What Python's `str` makes of a value. */
export function pythonText(value: Value): string {
  return typeof value === 'string' ? value : pythonRepr(value);
}

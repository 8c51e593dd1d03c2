import { isTable, type Value } from '../../values/json.ts';
import { Numeral } from '../../values/numeral.ts';

function floatText(value: number): string {
  if (!Number.isFinite(value)) return String(value).toLowerCase().replace('inity', '');
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
  return Number.isInteger(value) ? `${Object.is(value, -0) ? '-' : ''}${value}.0` : String(value);
}

/** What Python's `str` makes of a value. */
export function pythonText(value: Value): string {
  const inner = (member: Value): string => (typeof member === 'string' ? `'${member}'` : pythonText(member));
  if (value instanceof Numeral) return value.isInteger ? value.text : floatText(value.value);
  if (Array.isArray(value)) return `[${value.map(inner).join(', ')}]`;
  if (isTable(value)) {
    const members = Object.entries(value).map(([key, member]) => `${inner(key)}: ${inner(member)}`);
    return `{${members.join(', ')}}`;
  }
  if (typeof value === 'string') return value;
  return value === null ? 'None' : value ? 'True' : 'False';
}

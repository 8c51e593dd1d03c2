import * as z from 'zod';
import type { EarlyStopping } from '../../study/plan.ts';
import { isTable, type Value } from '../../values/json.ts';
import { byShape } from '../fields.ts';
import { STOPPING_OPTIONS } from './stopping-options.ts';

type RuleName = keyof typeof STOPPING_OPTIONS;

const ruleName = z.enum(Object.keys(STOPPING_OPTIONS) as RuleName[]);

/** A rule's name, or a table of `rule` and that rule's own options. */
export const earlyStopping = byShape<EarlyStopping>((given) => {
  const value = given as Value;
  if (!isTable(value)) return ruleName.transform((rule) => ({ rule, options: {} }));
  const { rule: named = 'asha', ...options } = value;
  const rule = ruleName.safeParse(named).data;
  if (!rule) return z.object({ rule: ruleName, options: z.object({}).prefault({}) });
  const schema: z.ZodType<object> = STOPPING_OPTIONS[rule];
  return z.preprocess(() => options, schema).transform((checked) => ({ rule, options: checked }));
});

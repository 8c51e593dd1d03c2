import * as z from 'zod';
import type { ExternalOptions } from '../../suggest/external.ts';
import { toJson, type Value } from '../../values/json.ts';
import { command } from '../command-field.ts';
import { interval, table } from '../fields.ts';
import { points } from './point-field.ts';

const list = table({ points }).refine(
  (given) => given.points?.length,
  'it needs `points`: a list such as [{lr: 0.1}], or the name of a CSV file',
);

const external: z.ZodType<ExternalOptions> = table({
  command,
  settings: z.custom<Value>().transform(toJson),
  timeout: interval,
}).refine((given) => given.command, 'it needs the `command` that suggests points');

/** The options of the algorithms whose points come from outside studyq. */
export const OUTSIDE_OPTIONS = { list, external };

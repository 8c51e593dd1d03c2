import * as z from 'zod';
import type { ChainOptions } from '../../search/algorithms.ts';
import type { Option } from '../../search/options.ts';
import { SAMPLERS } from '../../search/samplers.ts';
import type { ExternalOptions } from '../../study/plan.ts';
import { toJson, type Value } from '../../values/json.ts';
import { byShape, command, interval, listOf, numeric, table, text, whole } from '../fields.ts';
import { points } from './point-field.ts';

const positive = numeric(
  z
    .number()
    .max(1e15)
    .refine((number) => number > 0, 'it must be above 0'),
);

function fieldOf(option: Option): z.ZodType {
  switch (option.kind) {
    case 'whole':
      return whole(option.least, option.most);
    case 'between':
      return numeric(z.number().min(option.least).max(option.most));
    case 'positive':
      return positive;
    case 'factors':
      return listOf(positive).refine((list) => list.length > 0, 'it needs at least one factor, as in [0.8, 1.2]');
    case 'flag':
      return z.boolean();
    case 'text':
      return text;
    case 'texts':
      return listOf(text);
    case 'name': {
      const { names, orElse } = option;
      return orElse ? byShape((value) => (typeof value === 'string' ? z.enum(names) : fieldOf(orElse))) : z.enum(names);
    }
  }
}

function samplerOptions(algorithm: string): z.ZodType<object> {
  const options = Object.entries(SAMPLERS[algorithm]?.options ?? {});
  return table(Object.fromEntries(options.map(([name, option]) => [name, fieldOf(option)])));
}

function chainOptions(): z.ZodType<ChainOptions> {
  const algorithm = z.enum([...Object.keys(SAMPLERS), 'grid']);
  const stage = byShape((value) => {
    const name = z.object({ algorithm }).safeParse(value).data?.algorithm ?? '';
    return table({ algorithm, trials: whole(1, 1_000_000), options: name ? samplerOptions(name) : z.custom<object>() })
      .refine((given) => given.algorithm !== undefined, 'a stage needs an `algorithm`')
      .transform((given) => ({ ...given, algorithm: name, options: given.options ?? {} }));
  });
  return table({ stages: listOf(stage) });
}

/** The algorithms that are no single sampler. */
const OTHERS: Record<string, () => z.ZodType<object>> = {
  grid: () => table({ passes: whole(1, 1_000_000) }),
  chain: chainOptions,
  list: () =>
    table({ points }).refine(
      (given) => given.points?.length,
      'it needs `points`: a list such as [{lr: 0.1}], or the name of a CSV file',
    ),
  external: (): z.ZodType<ExternalOptions> =>
    table({ command, settings: z.custom<Value>().transform(toJson), timeout: interval }).refine(
      (given) => given.command,
      'it needs the `command` that suggests points',
    ),
};

export const ALGORITHM_NAMES = Object.keys({ ...SAMPLERS, ...OTHERS });

export function optionsSchema(algorithm: string): z.ZodType<object> {
  return OTHERS[algorithm]?.() ?? samplerOptions(algorithm);
}

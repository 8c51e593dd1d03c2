import * as z from 'zod';
import type { ChainOptions } from '../../search/algorithms.ts';
import { byShape, listOf, table, whole } from '../fields.ts';

/** `options` has the schema of each algorithm that may be a stage. */
export function chainOptions(options: Record<string, z.ZodType<object>>): z.ZodType<ChainOptions> {
  const algorithm = z.enum(Object.keys(options));
  const stage = byShape((value) => {
    const name = z.object({ algorithm }).safeParse(value).data?.algorithm ?? '';
    return table({ algorithm, trials: whole(1, 1_000_000), options: options[name] ?? z.custom<object>() })
      .refine((given) => given.algorithm !== undefined, 'a stage needs an `algorithm`')
      .transform((given) => ({ ...given, algorithm: name, options: given.options ?? {} }));
  });
  return table({ stages: listOf(stage) });
}

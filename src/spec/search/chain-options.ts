import { z } from 'zod';
import type { ChainOptions } from '../../search/algorithms.ts';
import { isTable, type Value } from '../../values/json.ts';
import { byShape, listOf, table, whole } from '../fields.ts';

/** `options` has the schema of each algorithm that may be a stage. */
export function chainOptions(options: Record<string, z.ZodType<object>>): z.ZodType<ChainOptions> {
  const algorithm = z.enum(Object.keys(options));
  const stage = byShape((value) => {
    const name = isTable(value as Value)
      ? algorithm.safeParse((value as Record<string, Value>).algorithm).data
      : undefined;
    return table({ algorithm, trials: whole(1, 1_000_000), options: options[name ?? ''] ?? z.any() }).refine(
      (given) => given.algorithm !== undefined,
      'a stage needs an `algorithm`',
    );
  });
  return table({ stages: listOf(stage) }).transform(({ stages = [] }) => ({
    stages: stages.map((given) => ({ ...given, algorithm: given.algorithm ?? '', options: given.options ?? {} })),
  }));
}

import { z } from 'zod';
import { toJson, type Value } from '../../values/json.ts';
import type { Params } from '../../values/params.ts';
import { mapOf } from '../fields.ts';

/** Values by parameter name, not yet checked against the space. */
export const point: z.ZodType<Params> = mapOf(z.string(), z.custom<Value>().transform(toJson));

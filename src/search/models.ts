import { auto } from './auto.ts';
import { gp } from './gp/gp.ts';
import { tpe } from './tpe/tpe.ts';

/** The algorithms that fit a model to the results. */
export const MODELS = { auto, gp, tpe };

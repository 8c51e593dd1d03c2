import { tpe } from './tpe/tpe.ts';

/** The algorithms that fit a model to the results. */
export const MODELS = { auto: tpe, gp: tpe, tpe };

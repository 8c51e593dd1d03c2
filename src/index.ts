export * as trial from './clients/trial.ts';
export { createOptimizer } from './library/create-optimizer.ts';
export type { AskedTrial, Optimizer, OptimizerSpec, ParamValue } from './library/types.ts';

export { createOptimizer } from './library/create-optimizer.ts';
export type { AskedTrial, Optimizer, OptimizerSpec, ParamValue } from './library/types.ts';

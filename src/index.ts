export * as trial from './clients/trial.ts';
export type { Client, ClientOptions, Status, Trial } from './library/client-types.ts';
export { createClient, parseSpec } from './library/create-client.ts';
export { createOptimizer } from './library/create-optimizer.ts';
export type { ParsedSpec, Spec } from './library/spec-type.ts';
export type { AskedTrial, Optimizer, OptimizerSpec, ParamValue } from './library/types.ts';

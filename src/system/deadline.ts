import { createContext, Script } from 'node:vm';

let sandbox: { script: Script; context: { work?: () => void } } | undefined;

/** Throws if the work takes longer. */
export function withDeadline(work: () => void, timeout: number): void {
  sandbox ??= { script: new Script('work()'), context: createContext({}) };
  sandbox.context.work = work;
  sandbox.script.runInContext(sandbox.context, { timeout });
}

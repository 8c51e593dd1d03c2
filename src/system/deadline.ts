import { createContext, Script } from 'node:vm';

/** The share of the limit after which work that was cut off is not tried again. */
const NEARLY_ALL = 0.75;

let sandbox: { script: Script; context: { work?: () => void } } | undefined;

/**
 * Does some work, unless that takes too long. Only time on a processor counts, since a login node may be busy and a
 * process frozen, so work that is cut off may be started again.
 */
export function finishesWithin(limitMs: number, work: () => void, tries: number = Infinity): boolean {
  sandbox ??= { script: new Script('work()'), context: createContext({}) };
  sandbox.context.work = work;
  const before = process.cpuUsage();
  for (let left = tries; left > 0 && process.cpuUsage(before).user / 1000 < NEARLY_ALL * limitMs; left--) {
    try {
      sandbox.script.runInContext(sandbox.context, { timeout: limitMs });
      return true;
    } catch {
      continue;
    }
  }
  return false;
}

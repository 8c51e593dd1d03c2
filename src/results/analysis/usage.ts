import { wentWrong } from './failures.ts';
import type { AttemptRow, TrialRow } from './model.ts';

const HOUR_MS = 3_600_000;

/** Hours are of what attempts were given, while they ran. */
export interface Usage {
  attempts: number;
  cpuHours: number;
  gpuHours: number;
  /** The part of `cpuHours` that went on attempts which went wrong. */
  lostCpuHours: number;
  runMs: number;
  waitMs: number;
}

export function runMs(
  { startedAt, endedAt, goneAt }: Pick<AttemptRow, 'startedAt' | 'endedAt' | 'goneAt'>,
  now: number,
): number {
  return startedAt === undefined ? 0 : Math.max(0, (endedAt ?? goneAt ?? now) - startedAt);
}

export function waitMs({ submittedAt, startedAt, endedAt }: AttemptRow, now: number): number {
  return Math.max(0, (startedAt ?? endedAt ?? now) - submittedAt);
}

/** Adds to `usage`, if that is given. */
export function usageOf(
  trials: Iterable<Pick<TrialRow, 'attempts'>>,
  now: number,
  usage: Usage = { attempts: 0, cpuHours: 0, gpuHours: 0, lostCpuHours: 0, runMs: 0, waitMs: 0 },
): Usage {
  for (const { attempts } of trials) {
    for (const attempt of attempts) {
      const { cpus, gpus = 0, nodes = 1, outcome } = attempt;
      const nodeHours = (nodes * runMs(attempt, now)) / HOUR_MS;
      usage.attempts++;
      usage.cpuHours += cpus * nodeHours;
      usage.gpuHours += gpus * nodeHours;
      if (wentWrong(outcome)) usage.lostCpuHours += cpus * nodeHours;
      usage.runMs += runMs(attempt, now);
      usage.waitMs += waitMs(attempt, now);
    }
  }
  return usage;
}

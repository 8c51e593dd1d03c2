import { execa } from 'execa';
import { signalProcess } from './processes.ts';
import type { Variables } from './programs.ts';

export interface RunOptions {
  /** The whole environment. */
  variables: Variables;
  timeoutMs: number;
  cwd?: string;
  input?: string;
}

/** What became of a program. Nothing that it does is thrown. */
export interface Reply {
  /** Undefined when it never ran, or was killed. */
  exitCode: number | undefined;
  stdout: string;
  stderr: string;
  /** Whether it ran at all; `stderr` says why not. */
  started: boolean;
  timedOut: boolean;
}

/** Runs a program with a deadline, at which its whole process group is killed: site wrappers have children. */
export async function run([file = '', ...args]: string[], options: RunOptions): Promise<Reply> {
  const child = execa(file, args, {
    env: options.variables,
    extendEnv: false,
    cwd: options.cwd,
    input: options.input ?? '',
    detached: true,
    reject: false,
    maxBuffer: 512 * 1024 * 1024,
  });
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    if (child.pid !== undefined) signalProcess(-child.pid, 'SIGKILL');
    // A process that left the group may hold the pipes open.
    child.stdout.destroy();
    child.stderr.destroy();
  }, options.timeoutMs);
  const result = await child;
  clearTimeout(timer);
  const started = child.pid !== undefined;
  const trouble = timedOut ? `${file} gave no answer within ${options.timeoutMs / 1000} s` : undefined;
  const failure = started ? trouble : `${file} could not be run: ${result.originalMessage ?? result.code}`;
  const stderr = [result.stderr, failure].filter(Boolean).join('\n');
  return { exitCode: timedOut ? undefined : result.exitCode, stdout: result.stdout ?? '', stderr, started, timedOut };
}

/** What a program said, short enough to show. */
export function wordsOf({ stdout, stderr, exitCode }: Reply): string {
  const lines = [stdout, stderr].flatMap((text) => text.split('\n')).filter((line) => line.trim() !== '');
  return [...new Set(lines)].slice(-8).join('\n').slice(-2000) || `no output, exit code ${exitCode ?? 'unknown'}`;
}

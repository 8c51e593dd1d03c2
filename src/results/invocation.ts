import type { Ledger } from '../directory/ledger.ts';
import { trialBindings, workdirOf } from '../job/trial-context.ts';
import { codeOf } from '../study/code-versions.ts';
import { workOf } from '../study/demand.ts';
import type { Trial } from '../study/trial.ts';
import { commandLine } from '../template/command.ts';

/** How to run a trial by hand: with the code that it ran, and its files where the study is now. */
export function invocationOf({ layout, state }: Ledger, trial: Trial): { command: string; workdir: string } {
  const last = trial.attempts.at(-1);
  const plan = {
    ...state.plan,
    directory: layout.root,
    code: last ? codeOf(state, last.codeVersion) : state.plan.code,
  };
  const bindings = trialBindings(plan, trial);
  return { command: commandLine(workOf(plan, trial.trial).command, bindings), workdir: workdirOf(plan, bindings) };
}

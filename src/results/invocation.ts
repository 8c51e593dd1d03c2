import { join } from 'node:path';
import { callsOf, type Word } from '../code/words.ts';
import type { Ledger } from '../directory/ledger.ts';
import { trialBindings, workdirOf } from '../job/trial-context.ts';
import { codeOf } from '../study/code-versions.ts';
import { workOf } from '../study/demand.ts';
import { nodePath } from '../study/site.ts';
import type { Trial } from '../study/trial.ts';
import { type Command, commandLine } from '../template/command.ts';
import { placeholdersIn } from '../template/placeholders.ts';
import { quote } from '../template/quote.ts';

export interface Invocation {
  command: string;
  workdir: string;
  /** Where the code that it ran is kept. */
  sources: string | null;
}

/** A path that the command makes of a trial's values, such as `runs/{lr}`, holds that trial's own output. */
function isOwnOutput({ text, after, isOutput }: Word): boolean {
  const names = placeholdersIn(text).map(({ name }) => name);
  if (names.length === 0 || names.includes('trial_dir') || /\s/.test(text)) return false;
  const isPath = /\/|\}\.[a-z]/i.test(text);
  return names.includes('trial') ? text !== '{trial}' && (isPath || after.startsWith('-')) : isOutput && isPath;
}

/** The command with `-rerun` in each such path. */
function writingElsewhere(command: Command): Command {
  const renamed = (word: string): string => word.replace(/\}(?=[^{}]*$)/, '}-rerun');
  const words = callsOf(command, '/').flatMap((call) => call.words);
  if (typeof command !== 'string') return command.map((word, at) => (isOwnOutput(words[at]!) ? renamed(word) : word));
  return words
    .filter(isOwnOutput)
    .reduceRight(
      (text, { span }) => text.slice(0, span[0]) + renamed(text.slice(...span)) + text.slice(span[1]),
      command,
    );
}

/** How to run a trial by hand. What it writes then goes elsewhere, so that the trial's own files stay as they are. */
export function invocationOf({ layout, state }: Ledger, trial: Trial): Invocation {
  const last = trial.attempts.at(-1);
  const code = last ? codeOf(state, last.codeVersion) : state.plan.code;
  const plan = { ...state.plan, directory: layout.root, code };
  const rerun = nodePath(plan.site, join(layout.root, 'reruns', String(trial.trial)));
  const bindings = trialBindings(plan, trial);
  bindings.builtIn['trial_dir'] = JSON.stringify(rerun);
  const [line, workdir] = [
    commandLine(writingElsewhere(workOf(plan, trial.trial).command), bindings),
    workdirOf(plan, bindings),
  ];
  const usesFolder = [workOf(plan, trial.trial).command, plan.workdir]
    .flat()
    .some((text) => text.includes('{trial_dir'));
  const kept = code?.folder ?? (code?.sources?.isFrozen && join(code.sources.folder, 'files'));
  return {
    command: usesFolder ? `mkdir -p ${quote(rerun)}; ${line}` : line,
    workdir,
    sources: kept ? join(layout.root, kept) : null,
  };
}

import { createInterface } from 'node:readline/promises';
import type { Ledger } from '../../directory/ledger.ts';
import { StudyqError } from '../../errors.ts';
import { deleteStudy, refuseIfRunning } from '../../operations/delete.ts';
import { openStudy } from '../../operations/find.ts';
import { cancelStudy, cancelTrials, pause, resume, stop } from '../../operations/steer.ts';
import { waitUntil } from '../../operations/wait.ts';
import { statusView } from '../../results/status.ts';
import { type StudyState, trialsInFlight } from '../../study/state.ts';
import { plural } from '../../values/collections.ts';
import { trialNumbers } from '../arguments.ts';
import { answer, type JsonOption, say } from '../output.ts';
import { clean } from '../terminal-text.ts';

/** How long `cancel` stays to see the jobs go. The order holds whether or not it does. */
const CANCEL_PATIENCE_MS = 20_000;

/** Every steering command answers with the study's status. */
export async function confirm(ledger: Ledger, options: JsonOption, message: string, more: object = {}): Promise<void> {
  answer(options, { ...(await statusView(ledger)), ...more }, () => [message]);
}

export async function pauseCommand(study: string, options: JsonOption): Promise<void> {
  const ledger = await openStudy(study);
  await pause(ledger, say);
  await confirm(
    ledger,
    options,
    `Paused ${ledger.identity.name}; ${plural(trialsInFlight(ledger.state).length, 'trial')} in flight may still end.`,
  );
}

export async function resumeCommand(study: string, options: JsonOption): Promise<void> {
  const ledger = await openStudy(study);
  await resume(ledger, say);
  await confirm(ledger, options, `${ledger.identity.name} is running.`);
}

export async function stopCommand(study: string, options: JsonOption): Promise<void> {
  const ledger = await openStudy(study);
  await stop(ledger, say);
  const { name } = ledger.identity;
  const { status } = ledger.state;
  await confirm(
    ledger,
    options,
    status === 'running'
      ? `${name} starts no more trials, and finishes when those that run have ended.`
      : `${name} is ${status}.`,
  );
}

export async function cancelCommand(study: string, chosen: string[], options: JsonOption): Promise<void> {
  const numbers = trialNumbers(chosen);
  const ledger = await openStudy(study);
  const trials = chosen.length > 0 ? await cancelTrials(ledger, numbers, say) : undefined;
  if (!trials) await cancelStudy(ledger, say);
  const isDone = ({ live, stage }: StudyState): boolean =>
    trials ? trials.every((trial) => !live.has(trial)) : stage === 'closed';
  if (!(await waitUntil(ledger, isDone, { say, signal: AbortSignal.timeout(CANCEL_PATIENCE_MS) }))) {
    say('Some jobs have not gone yet; the engine keeps at it.');
  }
  const { name } = ledger.identity;
  const skipped =
    trials && trials.length < numbers.length ? `; ${numbers.length - trials.length} had already ended` : '';
  await confirm(
    ledger,
    options,
    trials ? `Cancelled ${plural(trials.length, 'trial')} of ${name}${skipped}.` : `${name} is ${ledger.state.status}.`,
    { trials },
  );
}

async function agrees(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const reply = await Promise.race([
    lines.question(clean(question)).catch(() => ''),
    new Promise<string>((resolve) => lines.once('close', () => resolve(''))),
  ]);
  lines.close();
  if (reply === '') process.stderr.write('\n');
  return /^y(es)?$/i.test(reply.trim());
}

export async function deleteCommand(study: string, options: JsonOption & { yes?: boolean }): Promise<void> {
  const ledger = await openStudy(study);
  refuseIfRunning(ledger);
  const { root } = ledger.layout;
  const what = `${root}, with the logs, results and files of ${plural(ledger.state.issued, 'trial')}`;
  if (!options.yes && !process.stdin.isTTY) {
    throw new StudyqError('usage', `This would remove ${what}.`, 'Add --yes to go ahead.');
  }
  if (!options.yes && !(await agrees(`Remove ${what}? [y/N] `))) {
    process.exitCode = 1;
    return answer(options, { study: ledger.identity.name, directory: root, deleted: false }, () => [
      'Nothing was removed.',
    ]);
  }
  await deleteStudy(ledger);
  answer(options, { study: ledger.identity.name, directory: root, deleted: true }, () => [`Deleted ${root}`]);
}

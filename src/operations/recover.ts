import { mkdir, realpath } from 'node:fs/promises';
import { keepReserve } from '../directory/disk-space.ts';
import { readIdentity } from '../directory/identity.ts';
import { Ledger } from '../directory/ledger.ts';
import { startEngine } from '../engine/control.ts';
import { rememberStudy } from '../engine/studies.ts';
import { type Say, StudyqError } from '../errors.ts';
import { writeResults } from '../results/derived-files.ts';
import { needsEngine } from '../study/state.ts';
import { exists, isOwnFile } from '../system/files.ts';
import { handOver } from './hand-over.ts';

async function refuseIfItCannotGoOn({ layout, state, isAtHome }: Ledger): Promise<void> {
  if (!isAtHome) {
    throw new StudyqError(
      'refused',
      `This study was moved or copied from ${state.plan.directory} before it ended, and its jobs write there.`,
      'Move it back, or recover the original. If it has no jobs, enqueueing its spec here carries on with it.',
    );
  }
  if (!(await isOwnFile(layout.identity))) {
    throw new StudyqError('refused', `${layout.root} is another user's study, which only they can carry on.`);
  }
  if (!(await exists(layout.environment))) {
    throw new StudyqError(
      'damaged',
      `${layout.environment} is missing, and jobs need it.`,
      "Restore it, or have `studyq retry --refresh` capture this shell's environment.",
    );
  }
}

/**
 * Rebuilds from a study's journal all that is derived from it, and puts the study back in the engine's care. It is
 * safe at any time. A copy of a finished study is only added to the list, and nothing in it is written.
 */
export async function recoverStudy(given: string, say: Say): Promise<Ledger> {
  if (!(await readIdentity(given))) {
    const hint = 'Name the directory that holds identity.json; by default it is studies/NAME beside the spec.';
    throw new StudyqError('not_found', `${given} is not the directory of a study.`, hint);
  }
  // With a listener the whole journal is read, whatever the checkpoint says.
  const ledger = await Ledger.open(await realpath(given), () => {});
  const { layout, state } = ledger;
  await ledger.refuseGaps();
  if (state.stage !== 'closed') await refuseIfItCannotGoOn(ledger);
  await rememberStudy(ledger);
  if (!ledger.isAtHome || !(await isOwnFile(layout.identity))) return ledger;
  ledger.refuseIfNewer();
  await Promise.all([ledger.saveCheckpoint(), writeResults(ledger), mkdir(layout.inbox, { recursive: true })]);
  if (state.stage !== 'closed') await keepReserve(layout);
  if (!needsEngine(state)) return ledger;
  // Unlike an order, this is done only once something carries the study on.
  await startEngine(say);
  await handOver(ledger, say);
  return ledger;
}

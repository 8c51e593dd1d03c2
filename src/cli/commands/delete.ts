import { createInterface } from 'node:readline/promises';
import { StudyqError } from '../../errors.ts';
import { deleteStudy, refuseIfRunning } from '../../operations/delete.ts';
import { openStudy } from '../../operations/find.ts';
import { plural } from '../../values/counts.ts';
import { clean } from '../../values/inert-text.ts';
import { answer, type JsonOption } from '../output.ts';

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

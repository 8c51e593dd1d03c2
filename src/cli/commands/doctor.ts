import { examine } from '../../onboarding/doctor/examine.ts';
import type { Finding } from '../../onboarding/doctor/finding.ts';
import { type OpenedSpec, openSpec } from '../../spec/open.ts';
import { openSweep } from '../../spec/sweep.ts';
import { plural } from '../../values/collections.ts';
import { untilInterrupted } from '../interrupt.ts';
import { answer, type JsonOption, print, say } from '../output.ts';

const MARGIN = ' '.repeat(21);

function findingLine({ check, state, message, hint }: Finding): string {
  const text = [message, hint].filter(Boolean).join('\n').replaceAll('\n', `\n${MARGIN}`);
  return `${(state === 'failed' ? 'FAILED' : state).padEnd(9)}${check.padEnd(12)}${text}`;
}

/** Without a spec, that of a study which asks for nothing. */
function subjectOf([first, ...more]: string[]): Promise<OpenedSpec> {
  if (first !== undefined && !first.includes('=')) return openSpec(first, more, process.env);
  return openSweep({ axes: [], command: ['bash'], config: undefined }, first === undefined ? [] : [first, ...more]);
}

export async function doctorCommand(
  first: string | undefined,
  more: string[],
  options: JsonOption & { submit?: boolean },
): Promise<void> {
  const opened = await subjectOf(first === undefined ? [] : [first, ...more]);
  const checks: Finding[] = [];
  for await (const finding of examine(opened, { say, submit: options.submit ? untilInterrupted : undefined })) {
    checks.push(finding);
    if (!options.json) print(findingLine(finding));
  }
  const failures = checks.filter(({ state }) => state === 'failed').length;
  const next = options.submit ? '' : ' Add --submit to prove it with one tiny job.';
  answer(options, { ok: failures === 0, checks }, () => [
    '',
    failures > 0 ? `${plural(failures, 'check')} failed.` : `Studies can run from here.${next}`,
  ]);
  if (failures > 0) process.exitCode = 1;
}

import { lstat, opendir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { freezeCode } from '../code/freeze.ts';
import { writeEnvironment } from '../directory/environment-file.ts';
import type { Ledger } from '../directory/ledger.ts';
import { type Say, StudyqError } from '../errors.ts';
import { inheritedVariables } from '../schedulers/inherited.ts';
import { codeOf } from '../study/code-versions.ts';
import type { StudyEvent } from '../study/events.ts';
import type { StudyState } from '../study/state.ts';
import { attemptInFlight, STEP_NUMBERS } from '../study/trial.ts';
import { ifPresent } from '../system/files.ts';

/** Merely using the code writes to these. */
const CACHES = ['__pycache__', '.git'];

/** Unpacking an archive restores the time of modification, so that of the last change counts as well. */
async function hasFileWritten(folder: string, after: number, until: number): Promise<boolean> {
  for await (const entry of (await ifPresent(opendir(folder))) ?? []) {
    if (CACHES.includes(entry.name)) continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      if (await hasFileWritten(path, after, until)) return true;
    } else {
      const { mtimeMs = NaN, ctimeMs = NaN } = (await ifPresent(lstat(path))) ?? {};
      if ([mtimeMs, ctimeMs].some((time) => time > after && time <= until)) return true;
    }
  }
  return false;
}

/** The step's own files say when it ran, since the file server's clock need not agree with any node's. */
async function beforeBuiltInCopy({ layout, state }: Ledger): Promise<boolean> {
  const folder = state.plan.code?.folder;
  const { before } = state.steps;
  if (folder === undefined || before?.state !== 'succeeded') return false;
  const first = before.attempts.find((attempt) => codeOf(state, attempt)?.folder === folder);
  if (!first) return false;
  const marks = [`${layout.submission(first)}.sh`, layout.attempt(before.trial, before.attempts.length).claim];
  const [script, claim] = await Promise.all(marks.map((path) => ifPresent(stat(path))));
  return hasFileWritten(join(layout.root, folder), script?.mtimeMs ?? 0, claim?.mtimeMs ?? Infinity);
}

function refuseIfBeforeRuns({ plan, live }: StudyState): void {
  const before = live.get(STEP_NUMBERS.before);
  if (plan.code?.folder === undefined || !before || !attemptInFlight(before)) return;
  const message = `The before step is still ${before.state}, and a new copy of the code would lack what it builds.`;
  throw new StudyqError('refused', message, 'Wait for it, or cancel the study and add --cancelled.');
}

/** Captures the environment and freezes the code anew. Returns what puts that code to use. */
export async function refresh(ledger: Ledger, say: Say): Promise<(state: StudyState) => StudyEvent[]> {
  const { layout } = ledger;
  const { plan } = ledger.state;
  refuseIfBeforeRuns(ledger.state);
  // Otherwise it runs only once: it may write data that running trials are reading.
  const repeatsBefore = (await beforeBuiltInCopy(ledger)) || undefined;
  const code = await freezeCode(plan, layout.root, say);
  await writeEnvironment(layout.environment, inheritedVariables(process.env, plan.site));
  say(`Later attempts get this shell's environment${code?.folder ? ' and a new copy of the code' : ''}.`);
  if (repeatsBefore) say('The before step wrote into the old copy, so it runs again first.');
  return (state) => {
    refuseIfBeforeRuns(state);
    return code ? [{ type: 'planned', plan: { ...state.plan, code }, repeatsBefore }] : [];
  };
}

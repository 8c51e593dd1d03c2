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
import { exists, ifPresent } from '../system/files.ts';

/** Merely using the code writes to these, and so changes the folder that holds them. */
const CACHES = ['__pycache__', '.git'];

async function wasWrittenTo(folder: string, after: number, until: number): Promise<boolean> {
  for await (const entry of (await ifPresent(opendir(folder))) ?? []) {
    if (CACHES.includes(entry.name)) continue;
    const path = join(folder, entry.name);
    const { birthtimeMs = NaN, mtimeMs = NaN, ctimeMs = NaN } = (await ifPresent(lstat(path))) ?? {};
    // Not every filesystem knows births, and an archive restores the time of modification.
    const isNew = [birthtimeMs, mtimeMs, ctimeMs].some((time) => time > after && time <= until);
    if (isNew && !(entry.isDirectory() && (await exists(join(path, '__pycache__'))))) return true;
    if (entry.isDirectory() && (await wasWrittenTo(path, after, until))) return true;
  }
  return false;
}

/** The step's own files say when it ran, since the file server's clock need not agree with any node's. */
async function beforeBuiltInCopy({ layout, state }: Ledger): Promise<boolean> {
  const { attempts = [] } = state.steps.before?.state === 'succeeded' ? state.steps.before : {};
  const first = attempts.find(({ codeVersion }) => codeVersion === attempts.at(-1)?.codeVersion);
  const folder = codeOf(state, first?.codeVersion)?.folder;
  if (!first || folder === undefined) return false;
  const marks = [`${layout.submission(first)}.sh`, layout.attempt(STEP_NUMBERS.before, attempts.length).claim];
  const [script, claim] = await Promise.all(marks.map((path) => ifPresent(stat(path))));
  return wasWrittenTo(join(layout.root, folder), script?.mtimeMs ?? 0, claim?.mtimeMs ?? Infinity);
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
  const hadSucceeded = ledger.state.steps.before?.state === 'succeeded';
  // Otherwise it runs only once: it may write data that running trials are reading.
  const hadBuilt = await beforeBuiltInCopy(ledger);
  const code = await freezeCode(plan, layout.root, say);
  await writeEnvironment(layout.environment, inheritedVariables(process.env, plan.site));
  say(`Later attempts get this shell's environment${code?.folder ? ' and a new copy of the code' : ''}.`);
  if (hadBuilt) say('The before step wrote into the old copy, so it runs again ahead of any further trial.');
  return (state) => {
    refuseIfBeforeRuns(state);
    const ranMeanwhile = code?.folder !== undefined && !hadSucceeded && state.steps.before?.state === 'succeeded';
    const repeatsBefore = hadBuilt || ranMeanwhile || undefined;
    // Even with the same code, this takes back the batches whose slots have loaded the old environment.
    return [{ type: 'planned', plan: { ...state.plan, code: code ?? state.plan.code }, repeatsBefore }];
  };
}

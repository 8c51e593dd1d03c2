import { type Say, StudyqError } from '../errors.ts';
import { adviceOn } from '../spec/advice.ts';
import type { LoadedSpec } from '../spec/load.ts';
import { findStudy, mentionNewer } from './find.ts';
import { freshPlan } from './revise.ts';

/** What comes before enqueueing or a dry run: the spec's warnings, which study it is to be, and which it follows. */
export async function placeStudy(
  spec: LoadedSpec,
  { fresh, after }: { fresh?: boolean; after?: string },
  say: Say,
): Promise<void> {
  for (const advice of await adviceOn(spec)) say(`warning: ${advice}`);
  if (fresh) spec.plan = await freshPlan(spec.plan);
  else await mentionNewer(spec.plan.directory, say);
  if (after !== undefined) spec.plan.follows = await findStudy(after);
  if (spec.plan.follows === spec.plan.directory) throw new StudyqError('usage', 'A study cannot start after itself.');
}

import type { Code } from './plan.ts';
import type { StudyState } from './state.ts';
import type { Attempt } from './trial.ts';

/** A project that has only moved is the same code. */
export function isSameCode(one: Code, other: Code | undefined): boolean {
  return one.folder === other?.folder && one.commit === other?.commit && one.dirty === other?.dirty;
}

/** The code that an attempt was submitted with, or that the next one will be. */
export function codeOf({ plan, earlierCodes }: StudyState, attempt: Attempt | undefined): Code | undefined {
  const earlier = attempt && earlierCodes.find(({ until }) => attempt.submittedAt < until)?.code;
  return earlier ? { ...earlier, root: plan.code?.root ?? earlier.root } : plan.code;
}

import type { Code } from './plan.ts';
import type { StudyState } from './state.ts';
import { type Attempt, STEP_NUMBERS } from './trial.ts';

/** A project that has only moved is the same code. */
export function isSameCode(one: Code, other: Code | undefined): boolean {
  return one.folder === other?.folder && one.commit === other?.commit && one.dirty === other?.dirty;
}

export function codeOf({ plan, earlierCodes }: StudyState, version = 0): Code | undefined {
  const earlier = earlierCodes[version]?.code;
  return earlier ? { ...earlier, root: plan.code?.root ?? earlier.root } : plan.code;
}

/** The last attempt in which the `before` step succeeded, if it has had to run again since and has not. */
export function outdatedBefore({ live, steps }: StudyState): Attempt | undefined {
  const before = live.get(STEP_NUMBERS.before) ?? steps.before;
  return before?.state === 'succeeded'
    ? undefined
    : before?.attempts.findLast(({ outcome }) => outcome === 'succeeded');
}

/** A study that is stopped never builds its newest copy, and its `after` step keeps to the last that was built. */
export function codeVersionFor(state: StudyState, trial: number): number {
  const built = trial === STEP_NUMBERS.after ? outdatedBefore(state) : undefined;
  return built ? (built.codeVersion ?? 0) : state.earlierCodes.length;
}

import { admit } from './admission.ts';
import { allocationsOf, placesTaken } from './allocations.ts';
import { SiteUsage } from './site-usage.ts';
import { jobsInFlight, type StudyState } from './state.ts';
import { attemptInFlight } from './trial.ts';

const awaitsAllocation = (state: StudyState): boolean => allocationsOf(state).some((one) => !attemptInFlight(one));

/** Leaves room for studies that have less of the site, so that a long study cannot starve a later one. */
export function usageAfterOthers<Other extends { state: StudyState }>(
  state: StudyState,
  others: Other[],
  busyGpus: string[],
  now: number,
): { usage: SiteUsage; owed: Other[] } {
  const { key, slots } = state.plan.site;
  const usage = new SiteUsage(key, [state, ...others.map((other) => other.state)], busyGpus);
  const shareOf = (study: StudyState): number =>
    slots === undefined ? jobsInFlight(study).length : placesTaken(study);
  const ours = shareOf(state);
  const owed = others.filter(({ state: other }) => {
    if (other.plan.site.key !== key) return false;
    // An allocation may need all of the site's slots, which are free only when neither study has any.
    const goesFirst = slots !== undefined && ours === 0 && awaitsAllocation(other) && other.offeredAt < state.offeredAt;
    const lead = ours - shareOf(other) + (goesFirst ? 1 : 0);
    return lead > 0 && admit(other, usage, now, Math.ceil(lead / 2));
  });
  return { usage, owed };
}

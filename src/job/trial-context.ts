import { join, relative, resolve } from 'node:path';
import { Layout } from '../directory/layout.ts';
import { bindingsOf } from '../study/demand.ts';
import type { Client, Plan } from '../study/plan.ts';
import { nodePath } from '../study/site.ts';
import type { Trial } from '../study/trial.ts';
import { isInside } from '../system/files.ts';
import { type Bindings, fillTemplate } from '../template/placeholders.ts';

type TrialPoint = Pick<Trial, 'trial' | 'params' | 'repeat'>;

/** Steps and allocations are ordinary commands, whatever the trials are. */
export function clientOf({ client }: Plan, trial: number): Client | undefined {
  return trial < 0 ? undefined : client;
}

/** Every placeholder of a trial, with paths as its node sees them. */
export function trialBindings(plan: Plan, trial: TrialPoint): Bindings {
  const layout = new Layout(nodePath(plan.site, plan.directory));
  return bindingsOf(plan, trial, {
    trial_dir: JSON.stringify(layout.work(trial.trial)),
    params_file: JSON.stringify(layout.params(trial.trial)),
    ...(plan.config && { config_file: JSON.stringify(layout.config(trial.trial, plan.config.format)) }),
  });
}

/** Where a trial's command runs. A folder of the project means the same folder of its frozen copy. */
export function workdirOf(plan: Plan, bindings: Bindings): string {
  const { code, directory, site } = plan;
  const path = resolve(plan.base, fillTemplate(plan.workdir, bindings));
  if (isInside(nodePath(site, directory), path)) return path;
  const frozen = code?.folder !== undefined && isInside(code.root, path);
  return nodePath(site, frozen ? join(directory, code.folder ?? '', relative(code.root, path)) : path);
}

import { History } from '../directory/history.ts';
import type { Ledger } from '../directory/ledger.ts';
import { trialBindings, workdirOf } from '../job/trial-context.ts';
import type { Judged } from '../study/repeats.ts';
import type { Trial } from '../study/trial.ts';
import { commandLine } from '../template/command.ts';
import { trialView, type TrialView } from './views.ts';

export interface BestView extends TrialView {
  command: string;
  workdir: string;
  /** With one objective, the best trial alone. */
  front: TrialView[];
  /** The trials that it continues, oldest first. */
  lineage: TrialView[];
}

function ancestors(history: History | undefined, { from }: Trial): Trial[] {
  const line: Trial[] = [];
  for (let parent = history?.trial(from ?? NaN); parent; parent = history?.trial(parent.from ?? NaN)) line.push(parent);
  return line.reverse();
}

/** The whole journal is read only where the answer needs other trials. */
export async function bestView({ layout, state: { plan } }: Ledger, best: Judged): Promise<BestView> {
  const hasFront = plan.objective.goals.length > 1;
  const history = hasFront || best.from !== undefined ? await History.open(layout.root) : undefined;
  const bindings = trialBindings(plan, best);
  return {
    ...trialView(layout, best),
    command: commandLine(plan.command, bindings),
    workdir: workdirOf(plan, bindings),
    front: ((hasFront && history?.fronts()[0]) || [best]).map((point) => trialView(layout, point)),
    lineage: ancestors(history, best).map((trial) => trialView(layout, trial)),
  };
}

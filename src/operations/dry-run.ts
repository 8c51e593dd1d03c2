import { newToken, requestOf } from '../job/request.ts';
import { buildScript, type Submission } from '../job/script.ts';
import { trialBindings } from '../job/trial-context.ts';
import { callArguments } from '../schedulers/connection.ts';
import { schedulerOf } from '../schedulers/registry.ts';
import { nextGridPoints } from '../search/grid.ts';
import { traitsOf } from '../search/algorithms.ts';
import { Searcher } from '../search/searcher.ts';
import { askedResources } from '../study/demand.ts';
import { parallelLimit, type Plan } from '../study/plan.ts';
import { cpusPerNode } from '../study/resources.ts';
import { commandLine } from '../template/command.ts';
import type { Verbatim } from '../values/json.ts';
import { flatParams, type Params } from '../values/params.ts';

const MOST_SHOWN = 1000;

export interface DryRun {
  study: string;
  directory: string;
  site: string;
  trials: number;
  /** The parameter sets that are known before any result is. */
  params: Record<string, Verbatim>[];
  /** The first trial's command. */
  command: string;
  submit: string[];
  /** What the submit command reads from its standard input, if anything. */
  submit_input: string | null;
  script: string;
}

function knownPoints(plan: Plan): Params[] {
  const { space, search, budget } = plan;
  const count = Math.min(MOST_SHOWN, budget, traitsOf(search).learns ? parallelLimit(plan) : Infinity);
  if (search.algorithm === 'grid') return nextGridPoints({ space, cursor: 0 }, [], count).points;
  return new Searcher({ ...search, space, goals: 1 })
    .suggest({ firstTrial: 0, count, budget })
    .suggestions.map(({ params }) => params);
}

/** The first submission that the engine would make. */
function firstSubmission(plan: Plan, points: Params[]): Submission {
  const { site, search, fit = Infinity } = plan;
  const asked = points.map((params, trial) => ({ trial, params, ...askedResources(plan, { trial, params }) }));
  const resources = asked[0]?.resources ?? { extra: [], omit: [] };
  const size = Math.min(site.maxArray, site.maxJobs, parallelLimit(plan), site.slots ?? search.parallel ?? fit);
  const alike = asked.filter((other) => JSON.stringify(other.resources) === JSON.stringify(resources)).slice(0, size);
  const attempts = alike.map(({ trial, params }) => ({
    trial,
    params,
    attempt: 1,
    grant: { cpus: cpusPerNode(resources) },
  }));
  return { plan, uid: 'dry-run', token: newToken(plan.name), resources, attempts };
}

/** Shows what enqueueing would do. It starts and writes nothing, and needs no scheduler. */
export function dryRun(plan: Plan): DryRun {
  const points = knownPoints(plan);
  const scheduler = schedulerOf(plan.site);
  const submission = firstSubmission(plan, points);
  const call = scheduler.submitCall(requestOf(submission));
  return {
    study: plan.name,
    directory: plan.directory,
    site: plan.site.name,
    trials: plan.budget,
    params: points.map(flatParams),
    command: commandLine(plan.command, trialBindings(plan, { trial: 0, params: points[0] ?? {} })),
    submit: callArguments(plan.site, call),
    submit_input: call.input ?? null,
    script: buildScript(submission, scheduler.nodePart),
  };
}

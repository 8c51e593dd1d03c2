import { join } from 'node:path';
import { hostedArguments } from '../clients/cluster-utils/command.ts';
import { sherpaVariables } from '../clients/sherpa.ts';
import { Layout } from '../directory/layout.ts';
import { seedOf, workOf } from '../study/demand.ts';
import type { Offer } from '../study/events.ts';
import type { Plan } from '../study/plan.ts';
import { hasRanks, type Resources } from '../study/resources.ts';
import { nodePath } from '../study/site.ts';
import type { Trial } from '../study/trial.ts';
import { commandArguments } from '../template/command.ts';
import { type Bindings, fillTemplate } from '../template/placeholders.ts';
import { quote, quoteAll } from '../template/quote.ts';
import { literalText } from '../values/params.ts';
import { libraryFolder } from './library.ts';
import claimPart from './node/claim.sh?raw';
import environmentPart from './node/environment.sh?raw';
import mainPart from './node/main.sh?raw';
import ranksPart from './node/ranks.sh?raw';
import supervisePart from './node/supervise.sh?raw';
import { setupLines } from './setup-lines.ts';
import { clientOf, trialBindings, workdirOf } from './trial-context.ts';

const LONGEST_HEARTBEAT_MS = 60_000;

/** One scheduler job or array, and the attempts that it carries. */
export interface Submission {
  plan: Plan;
  uid: string;
  token: string;
  resources: Resources;
  attempts: (Offer & Pick<Trial, 'params' | 'from' | 'repeat'>)[];
}

export function leadOf({ attempts }: Submission): number {
  return attempts[0]?.trial ?? 0;
}

function variablesOf(plan: Plan, attempt: Submission['attempts'][number], bindings: Bindings): string[] {
  const { trial, grant, from } = attempt;
  const loadFrom = from === undefined ? undefined : nodePath(plan.site, new Layout(plan.directory).work(from));
  const own = Object.entries(plan.environment.variables ?? {});
  // Paths are mapped before placeholders are filled, since those hold the node's paths already.
  const onNode = (list: string): string => list.replaceAll(/[^:]+/g, (path) => nodePath(plan.site, path));
  return [
    ...own.map(([name, value]) => `${name}=${fillTemplate(onNode(value), bindings)}`),
    `STUDYQ_SEED=${literalText(seedOf(plan, attempt))}`,
    ...(loadFrom === undefined ? [] : [`STUDYQ_LOAD_FROM=${loadFrom}`]),
    ...(clientOf(plan, trial)?.name === 'sherpa' ? sherpaVariables(nodePath(plan.site, plan.directory), trial) : []),
    ...(grant.token === undefined ? [] : [`STUDYQ_TOKEN=${grant.token}`]),
    // nvidia-smi numbers cards by their bus, and CUDA by its own ranking unless told otherwise.
    ...(grant.gpus ? [`CUDA_VISIBLE_DEVICES=${grant.gpus.join(',')}`, 'CUDA_DEVICE_ORDER=PCI_BUS_ID'] : []),
  ];
}

function tableRows({ plan, attempts }: Submission, layout: Layout, library: string): string[] {
  return attempts.flatMap((attempt, index) => {
    const bindings = trialBindings(plan, attempt);
    const client = clientOf(plan, attempt.trial);
    const command =
      client?.name === 'cluster_utils'
        ? hostedArguments(plan, client, { layout, library, trial: attempt.trial, bindings })
        : commandArguments(workOf(plan, attempt.trial).command, bindings);
    const folder = layout.trial(attempt.trial).slice(layout.root.length);
    return [
      `  ${index})`,
      `    sq_trial=${attempt.trial} sq_attempt=${attempt.attempt} sq_folder=$sq_study${folder}`,
      `    sq_workdir=${quote(workdirOf(plan, bindings))} sq_variables=(${quoteAll(variablesOf(plan, attempt, bindings))})`,
      `    sq_command=(${quoteAll(command)}) ;;`,
    ];
  });
}

function settings(submission: Submission, layout: Layout, library: string): string[] {
  const { plan, uid, token, resources } = submission;
  const { timeMs = 0, warnBeforeMs } = resources;
  const { code } = plan;
  const lead = leadOf(submission);
  const values = {
    sq_study: layout.root,
    sq_study_name: plan.name,
    sq_objective: plan.objective.goals[0]?.metric ?? '',
    sq_client: clientOf(plan, lead)?.name ?? '',
    sq_library: join(layout.root, library),
    sq_project: code?.folder ? nodePath(plan.site, code.root) : '',
    sq_code: code?.folder ? join(layout.root, code.folder) : '',
    sq_over_ssh: plan.site.ssh ? 'yes' : '',
    sq_uid: uid,
    sq_token: token,
    sq_lead: lead,
    sq_script: `${layout.submission({ token, lead })}.sh`,
    sq_heartbeat_ms: Math.ceil(Math.min(LONGEST_HEARTBEAT_MS, plan.site.machine ? Infinity : plan.site.graceMs / 4)),
    // A scheduler enforces the limit itself, and `extra` may have changed it.
    sq_limit_ms: plan.site.machine ? timeMs : 0,
    sq_warn_ms: warnBeforeMs === undefined ? 0 : timeMs - warnBeforeMs,
    sq_warn_signal: resources.warnSignal ?? 'USR1',
    sq_reads_log: Object.keys(plan.patterns).length > 0 ? 'yes' : '',
    sq_has_ranks: hasRanks(resources) ? 'yes' : '',
    sq_nodes: resources.nodes ?? 1,
    sq_tasks_per_node: resources.tasksPerNode ?? 1,
  };
  const pathMap = Object.entries(plan.site.pathMap).sort((a, b) => b[0].length - a[0].length);
  return [
    ...Object.entries(values).map(([name, value]) => `${name}=${quote(String(value))}`),
    `sq_launcher=(${quoteAll(resources.launcher ?? [])})`,
    `sq_path_map=(${quoteAll(pathMap.flat())})`,
  ];
}

/** The whole node side of a submission in one bash file. `schedulerPart` defines `sq_identify`. */
export function buildScript(submission: Submission, schedulerPart: string): string {
  const { plan, resources } = submission;
  const layout = new Layout(nodePath(plan.site, plan.directory));
  const library = libraryFolder(plan);
  const parts = [claimPart, environmentPart, supervisePart, ranksPart, schedulerPart, mainPart];
  return [
    '#!/bin/bash',
    '# A studyq job. Each element claims its attempt first, so running this again runs nothing twice.',
    ...settings(submission, layout, library),
    '',
    'sq_look_up() {',
    '  case $1 in',
    ...tableRows(submission, layout, library),
    '  *) echo "studyq: this job has no element $1" >&2; return 1 ;;',
    '  esac',
    '}',
    '',
    'sq_setup() {',
    ...setupLines(plan, resources).map((line) => `  ${line}`),
    '}',
    ...parts.map((part) => part.replaceAll(/^ *# shellcheck .*\n/gm, '').trimEnd()),
    '',
  ].join('\n');
}

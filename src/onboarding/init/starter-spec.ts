import type { Inspection } from '../../schedulers/port.ts';
import { BUILT_IN_NAMES } from '../../template/placeholders.ts';
import type { Site } from '../../study/site.ts';
import type { Project } from './project.ts';
import type { ScriptOption } from './script-options.ts';

type Script = NonNullable<Project['script']>;

const MOST_PARAMS = 12;
const RATE = /^--(lr|learning[-_]rate)$/;

const DEMONSTRATION = `# No training script was found, so this stands in for one. Put your own command here, such as:
#   python train.py --lr {lr} --optimizer {optimizer} --out {trial_dir}
command: >-
  awk -v lr={lr} -v optimizer={optimizer} 'BEGIN { print "loss:", (log(lr) + 7) ^ 2 + (optimizer == "sgd") }'

# A list is a choice, {low, high} is a range, and a single value is fixed.
params:
  lr: { low: 1e-5, high: 0.1, log: true }
  optimizer: [adam, sgd]

# This reads the output. A program can instead append lines such as {"step": 3, "loss": 0.41} to $STUDYQ_METRICS.
metrics: [loss]
objective: { minimize: loss }

search: { trials: 8, parallel: 4 }`;

const OBJECTIVE = `# To find the best trial, name a metric. The script appends lines such as {"step": 3, "val_loss": 0.41} to the
# file $STUDYQ_METRICS, or \`metrics\` finds val_loss: 0.41 or val_loss=0.41 in its output.
# objective: { minimize: val_loss }
# metrics: [val_loss]

# Without \`trials\`, every combination runs once. With it and an objective, studyq chooses the points.
# search: { trials: 50, parallel: 8 }`;

const isSweepable = ({ name, fallback }: ScriptOption): boolean =>
  fallback !== undefined && !BUILT_IN_NAMES.includes(name.slice(2));

/** Only the learning rate is varied: other values than its defaults may be ones that the script cannot take. */
function paramLine({ name, fallback = '' }: ScriptOption): string {
  const around = [0.3, 1, 3].map((factor) => Number((factor * Number(fallback)).toPrecision(6)));
  return `  ${name.slice(2)}: ${RATE.test(name) && Number(fallback) > 0 ? `[${around.join(', ')}]` : fallback}`;
}

/** The arguments that a script must have, and that only its author can give. */
export function missingArguments({ script }: Project): string[] {
  return (script?.options ?? []).filter((option) => option.isRequired).map(({ name }) => name);
}

function scriptLines(project: Project, { interpreter, path, options }: Script): string[] {
  const usable = options.filter((option) => isSweepable(option) && !option.isRequired);
  const params = [...usable.filter(({ name }) => RATE.test(name)), ...usable.filter(({ name }) => !RATE.test(name))];
  const missing = missingArguments(project);
  return [
    "# {flags} is every parameter as --name value. {name} is one value, and {trial_dir} a folder of the trial's own.",
    ...(missing.length > 0 ? [`# Add what ${path} also requires: ${missing.join(', ')}`] : []),
    `command: ${interpreter} ${path} {flags}`,
    '',
    '# A list is a choice, a single value is fixed, and a range is written { low: 1e-5, high: 0.1, log: true }.',
    'params:',
    ...(params.length > 0 ? params.slice(0, MOST_PARAMS).map(paramLine) : ['  # lr: [0.1, 0.01]']),
    '',
    OBJECTIVE,
  ];
}

function siteLines(site: Site, { queues = [] }: Inspection): string[] {
  const choices = queues.length > 1 ? ` # or ${queues.slice(1, 8).join(', ')}` : '';
  const onCluster = [...(queues[0] ? [`  # queue: ${queues[0]}${choices}`] : []), '  # account: my-project'];
  return [
    site.machine
      ? 'site: auto # this machine, or the scheduler wherever there is one'
      : `site: ${JSON.stringify(site.name).replace(/^"([a-z][\w-]*)"$/, '$1')} # add site=local to the command to try it here`,
    '',
    '# For each trial.',
    'resources:',
    '  cpus: 1',
    `  ${site.machine || site.resources.time ? '# ' : ''}time: 1h`,
    '  # memory: 4G',
    '  # gpus: 1',
    ...(site.machine ? [] : onCluster),
  ];
}

export interface Surroundings {
  project: Project;
  site: Site;
  inspection: Inspection;
}

/** A spec that runs as it is, with the likeliest next steps as comments. */
export function starterSpec(name: string, { project, site, inspection }: Surroundings): string {
  const { script, venv } = project;
  return [
    `name: ${/^[a-z]/i.test(name) && !/^(null|true|false)$/i.test(name) && /^[\w.-]+$/.test(name) ? name : JSON.stringify(name)}`,
    '',
    ...(script ? scriptLines(project, script) : [DEMONSTRATION]),
    '',
    ...siteLines(site, inspection),
    '',
    '# Trials inherit the variables of the shell that enqueues them, and so its modules and Python environment.',
    venv ? `environment: { venv: ${venv} }` : '# environment: { modules: [cuda], conda: my-env }',
    '',
  ].join('\n');
}

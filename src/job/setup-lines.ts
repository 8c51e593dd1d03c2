import { join } from 'node:path';
import type { Plan } from '../study/plan.ts';
import type { Resources } from '../study/resources.ts';
import { nodePath } from '../study/site.ts';
import { quote, quoteAll } from '../template/quote.ts';

function checked(label: string, command: string): string {
  return `sq_doing=${quote(label)}; ${command} || sq_setup_failed`;
}

/** The body of the job script's `sq_setup`, in which each line knows what to say if it fails. */
export function setupLines({ environment, site }: Plan, resources: Resources): string[] {
  const { purge, modules = [], source = [], conda, venv, setup = [], container } = environment;
  const onNode = (path: string): string => nodePath(site, path);
  const sourced = (path: string): string => checked(`source ${path}`, `source ${quote(onNode(path))}`);
  const lines = [
    ...source.map(sourced),
    ...(purge ? [checked('module purge', 'sq_module purge')] : []),
    ...modules.map((name) => checked(`module load ${name}`, `sq_module load ${quote(name)}`)),
    ...(conda ? [checked(`conda activate ${conda}`, `sq_conda ${quote(onNode(conda))}`)] : []),
    ...(venv ? [sourced(join(venv, 'bin', 'activate'))] : []),
  ];
  // What the spec sets wins over what a module or an activation script set.
  if (lines.length > 0) lines.push('export "${sq_variables[@]}"');
  if (setup.length > 0) lines.push(`trap 'sq_on_error "$BASH_COMMAND"' ERR`);
  lines.push(...setup.map((line) => `sq_doing=${quote(line.trim())}; eval "$sq_doing"`));
  if (container) {
    const binds = container.binds.flatMap((bind) => ['--bind', onNode(bind)]);
    const words = [...(resources.gpus ? ['--nv'] : []), ...binds, ...container.options, onNode(container.image)];
    lines.push(checked(`container ${container.image}`, `sq_contain ${quoteAll(words)}`));
  }
  return lines.length > 0 ? lines : [':'];
}

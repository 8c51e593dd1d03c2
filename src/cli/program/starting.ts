import type { Command } from 'commander';
import type { SweepWords } from '../sweep-arguments.ts';
import { define, lazily } from './define.ts';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function takingSpec(command: Command, sweep: SweepWords): Command {
  return command
    .usage(
      `[options] <spec> [key=value...]\n   or: studyq ${command.name()} [options] -p <name> <value...> [key=value...] -- <command...>`,
    )
    .argument('[spec]', "a JSON, YAML or TOML file, studyq's or cluster_utils'")
    .argument('[key=value...]', 'changes to the spec, such as resources.memory=32G')
    .option('-p, --param <name value...>', 'without a spec: a parameter and its values; every combination is run')
    .option('--config <file>', 'without a spec: each trial gets this file with its values merged in, as {config_file}')
    .setOptionValue('sweep', sweep);
}

export function addStarting(program: Command, sweep: SweepWords): void {
  const enqueue = define(
    program,
    'enqueue',
    'start a study, or attach to it and grow it',
    'enqueue-study study.yaml --wait',
    'enqueue-study study.yaml site=slurm search.trials=200',
    'studyq enqueue -p lr 0.1 0.01 -p model.depth 2 4 -- python train.py {flags}',
  );
  takingSpec(enqueue, sweep)
    .option('--wait', 'follow the study until it ends')
    .option('--dry-run', 'show the trials, the submit command and the job script; start and write nothing')
    .option('--fresh', 'start a timestamped study beside an existing one')
    .option('--after <study>', 'start only when that study has finished well; may be repeated', collect)
    .action(lazily(() => import('../commands/enqueue.ts'), 'enqueueCommand'));
  const convert = define(
    program,
    'convert',
    'print the native spec for a cluster_utils spec or a sweep',
    'studyq convert grid_search.json site=slurm > study.json',
  );
  takingSpec(convert, sweep).action(lazily(() => import('../commands/convert.ts'), 'convertCommand'));
}

import { Argument, type Command } from 'commander';
import { define, lazily, withExamples } from './define.ts';

export function addSettingUp(program: Command): void {
  const completion = (): Promise<typeof import('../commands/completion.ts')> => import('../commands/completion.ts');
  define(
    program,
    'init',
    'write a first spec for this project and scheduler',
    'studyq init',
    'studyq init ablation.yaml',
  )
    .argument('[file]', 'the spec to write; by default study.yaml')
    .action(lazily(() => import('../commands/init.ts'), 'initCommand'));
  define(
    program,
    'doctor',
    'check that studies can run from here, and say what to do if not',
    'studyq doctor',
    'studyq doctor --submit resources.queue=short',
    'studyq doctor study.yaml --submit',
  )
    .argument('[spec]', 'check with its site, environment and directory')
    .argument('[key=value...]', 'changes to it, or keys on their own, such as site=slurm')
    .option('--submit', 'also send one tiny job, to see what a compute node sees')
    .action(lazily(() => import('../commands/doctor.ts'), 'doctorCommand'));
  withExamples(
    program.command('completion'),
    'studyq completion bash >> ~/.bashrc',
    'studyq completion zsh >> ~/.zshrc',
  )
    .description('print the script that makes the Tab key work')
    .addArgument(new Argument('<shell>', 'your shell').choices(['bash', 'zsh']))
    .action(lazily(completion, 'completionCommand'));
  program.command('complete [words...]', { hidden: true }).action(lazily(completion, 'completeCommand'));
}

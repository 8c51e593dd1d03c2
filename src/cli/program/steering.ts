import type { Command } from 'commander';
import { wholeNumber } from '../arguments.ts';
import { lazily, onStudy } from './define.ts';

export function addSteering(program: Command): void {
  const steer = (): Promise<typeof import('../commands/steer.ts')> => import('../commands/steer.ts');
  const more = (): Promise<typeof import('../commands/more-trials.ts')> => import('../commands/more-trials.ts');
  onStudy(program, 'pause', 'submit nothing new until `resume`', 'studyq pause resnet').action(
    lazily(steer, 'pauseCommand'),
  );
  onStudy(program, 'resume', 'carry on with a paused study', 'studyq resume resnet').action(
    lazily(steer, 'resumeCommand'),
  );
  onStudy(program, 'stop', 'let running trials end, start no more, and finish', 'studyq stop resnet').action(
    lazily(steer, 'stopCommand'),
  );
  onStudy(
    program,
    'cancel',
    'kill a study, or some of its trials',
    'studyq cancel resnet',
    'studyq cancel resnet 3 10-19',
  )
    .argument('[trials...]', 'numbers or ranges; without any, the whole study')
    .action(lazily(steer, 'cancelCommand'));
  onStudy(
    program,
    'retry',
    'run failed or chosen trials again',
    'studyq retry resnet --refresh',
    'studyq retry resnet 3 7',
  )
    .argument('[trials...]', 'numbers or ranges; without any, all that failed')
    .option('--cancelled', 'also run what a cancel or a stop cut off')
    .option('--outdated', 'run all trials whose code was not what it is now, each from an empty directory')
    .option('--refresh', "use this shell's environment, and the code as it is now even if no trial failed")
    .action(lazily(more, 'retryCommand'));
  onStudy(
    program,
    'extend',
    'give a study more trials, or another `parallel`',
    'studyq extend resnet --trials 50 --parallel 32',
  )
    .option('--trials <number>', 'how many more trials; with `repeats`, points', wholeNumber(1))
    .option('--parallel <number>', 'how many trials may be in flight', wholeNumber(1))
    .action(lazily(more, 'extendCommand'));
  onStudy(program, 'add', 'try a hand-picked point', 'studyq add resnet lr=0.003 optimizer=adam')
    .argument('[name=value...]', 'a value for each parameter that is not fixed')
    .action(lazily(more, 'addCommand'));
  onStudy(program, 'delete', "remove a study's directory with all its results", 'studyq delete resnet --yes')
    .option('-y, --yes', 'do not ask')
    .action(lazily(() => import('../commands/delete.ts'), 'deleteCommand'));
}

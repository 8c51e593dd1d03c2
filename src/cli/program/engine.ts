import { Argument, type Command, Option } from 'commander';
import { METHODS } from '../../engine/install/methods.ts';
import { define, lazily, withExamples } from './define.ts';

function addInstalling(engine: Command): void {
  const load = (): Promise<typeof import('../commands/install.ts')> => import('../commands/install.ts');
  const method = (description: string): Option => new Option('--with <method>', description).choices(METHODS);
  define(
    engine,
    'install',
    'have the engine come back by itself after a logout or a reboot',
    'studyq engine install',
    'studyq engine install --with job resources.time=12h resources.account=lab',
  )
    .argument(
      '[key=value...]',
      'for scrontab and job: site, and resources.time, queue, account, qos, cpus, memory, extra',
    )
    .addOption(method('by default the first of systemd, cron and scrontab that works'))
    .action(lazily(load, 'installCommand'));
  define(engine, 'uninstall', 'undo `install`, leaving other entries alone', 'studyq engine uninstall')
    .addOption(method('only this one'))
    .action(lazily(load, 'uninstallCommand'));
  engine
    .command('wake <caller> [token]', { hidden: true })
    .action(lazily(() => import('../commands/wake.ts'), 'wakeCommand'));
}

export function addEngine(program: Command): void {
  const load = (): Promise<typeof import('../commands/engine.ts')> => import('../commands/engine.ts');
  const engine = program.command('engine').description('start, stop or inspect Redis and the workers');
  define(engine, 'start', 'start the engine; other commands do so when they need it', 'studyq engine start').action(
    lazily(load, 'startCommand'),
  );
  define(
    engine,
    'stop',
    'stop the engine; jobs run on, and are collected when it is back',
    'studyq engine stop',
  ).action(lazily(load, 'stopCommand'));
  define(engine, 'takeover', 'move the engine to this host at once; jobs run on', 'studyq engine takeover').action(
    lazily(load, 'takeoverCommand'),
  );
  define(engine, 'status', "list the engine's processes, without starting any", 'studyq engine status --json').action(
    lazily(load, 'statusCommand'),
  );
  addInstalling(withExamples(engine, 'studyq engine status'));
  define(program, 'recover', 'rebuild a study from its directory, and carry on', 'studyq recover studies/resnet')
    .argument('<directory>', "the study's directory")
    .action(lazily(() => import('../commands/recover.ts'), 'recoverCommand'));
  program
    .command('worker')
    .description('run a worker in the foreground, logging JSON lines')
    .addArgument(new Argument('<role...>', 'one or more roles').choices(['submitter', 'poller', 'optimizer']))
    .addHelpText('after', '\nExample:\n  STUDYQ_REDIS_URL=redis://:password@localhost:6379 studyq worker submitter')
    .action(lazily(() => import('../commands/worker.ts'), 'workerCommand'));
}

import { Argument, Command, Option } from 'commander';
import { TRIAL_STATES } from '../study/trial.ts';
import { wholeNumber } from './arguments.ts';
import { define, lazily, withExamples } from './define.ts';
import { addInstalling } from './install-program.ts';
import { addSettingUp } from './setup-program.ts';
import type { SweepWords } from './sweep-arguments.ts';
import { clean } from './terminal-text.ts';

function onStudy(program: Command, name: string, description: string, ...examples: string[]): Command {
  return define(program, name, description, ...examples).argument(
    '<study>',
    'its name, its directory or its spec file',
  );
}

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

function addStarting(program: Command, sweep: SweepWords): void {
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
    .option('--after <study>', 'start only when another study has finished')
    .action(lazily(() => import('./commands/enqueue.ts'), 'enqueueCommand'));
  const convert = define(
    program,
    'convert',
    'print the native spec for a cluster_utils spec or a sweep',
    'studyq convert grid_search.json site=slurm > study.json',
  );
  takingSpec(convert, sweep).action(lazily(() => import('./commands/convert.ts'), 'convertCommand'));
}

function addLooking(program: Command): void {
  const status = (): Promise<typeof import('./commands/status.ts')> => import('./commands/status.ts');
  const trials = (): Promise<typeof import('./commands/trials.ts')> => import('./commands/trials.ts');
  define(program, 'list', 'show your studies', 'studyq list').action(lazily(status, 'listCommand'));
  define(program, 'status', 'show how a study is doing', 'studyq status resnet')
    .argument('[study]', 'its name, its directory or its spec file; without one, all are listed')
    .action(lazily(status, 'statusCommand'));
  onStudy(
    program,
    'wait',
    'follow a study until it ends; exit 3 if some trials failed',
    'studyq wait resnet && studyq best resnet',
  ).action(lazily(() => import('./commands/wait.ts'), 'waitCommand'));
  onStudy(
    program,
    'watch',
    'show live what is best, whether it improves, and what is stuck',
    'studyq watch resnet',
  ).action(lazily(() => import('./commands/watch.ts'), 'watchCommand'));
  onStudy(
    program,
    'trials',
    'show every trial',
    'studyq trials resnet --state failed',
    'studyq trials resnet lr=0.1 --directories',
  )
    .argument('[name=value...]', 'only trials with these values')
    .option('--directories', "print only the trials' directories")
    .addOption(new Option('--state <state...>', 'only trials in these states').choices(TRIAL_STATES))
    .option('--top <number>', 'only this many of the best, in order', wholeNumber(1))
    .action(lazily(trials, 'trialsCommand'));
  onStudy(
    program,
    'export',
    'write the results as CSV, JSON or JSON Lines',
    'studyq export resnet --output resnet.csv',
    'studyq export resnet --rows steps --output curves.jsonl',
  )
    .option('-o, --output <file>', 'its ending chooses the format; by default, CSV is printed')
    .addOption(
      new Option('--rows <kind>', 'a row for each trial, group of repeats, or reported step')
        .choices(['trials', 'groups', 'steps'])
        .default('trials'),
    )
    .addOption(new Option('--format <format>', 'whatever the ending is').choices(['csv', 'json', 'jsonl']))
    .action(lazily(() => import('./commands/export.ts'), 'exportCommand'));
  onStudy(program, 'best', 'show the best trial and its command', 'studyq best resnet --json').action(
    lazily(() => import('./commands/best.ts'), 'bestCommand'),
  );
  onStudy(program, 'logs', "show a trial's output", 'studyq logs resnet 7 --follow', 'studyq logs resnet before')
    .argument(
      '[trial]',
      'a number, `before` or `after`; by default the last to fail, else one that runs, else the best',
    )
    .option('-f, --follow', 'keep printing until the trial ends')
    .option('--attempt <number>', 'an earlier attempt', wholeNumber(1))
    .option('--rank <number>', 'one task of a trial that has several', wholeNumber(0))
    .action(lazily(() => import('./commands/logs.ts'), 'logsCommand'));
  define(program, 'dashboard', 'serve a live page of your studies, until Ctrl-C', 'studyq dashboard resnet')
    .argument('[study]', 'the one that the link opens; without it, the list of all')
    .option('--port <number>', 'listen on this port; 0 is any free one', wholeNumber(0))
    .action(lazily(() => import('./commands/dashboard.ts'), 'dashboardCommand'));
  onStudy(
    program,
    'report',
    'write the charts and best trials as one HTML or PDF file',
    'studyq report resnet --output resnet.pdf',
  )
    .option('-o, --output <file>', "ending in .html or .pdf; by default report.html in the study's directory")
    .action(lazily(() => import('./commands/report.ts'), 'reportCommand'));
}

function addSteering(program: Command): void {
  const steer = (): Promise<typeof import('./commands/steer.ts')> => import('./commands/steer.ts');
  const more = (): Promise<typeof import('./commands/more.ts')> => import('./commands/more.ts');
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
    .option('--refresh', "use the code as it is now, and this shell's environment")
    .action(lazily(more, 'retryCommand'));
  onStudy(
    program,
    'extend',
    'give a study more trials, or another `parallel`',
    'studyq extend resnet --trials 50 --parallel 32',
  )
    .option('--trials <number>', 'how many more trials', wholeNumber(1))
    .option('--parallel <number>', 'how many trials may be in flight', wholeNumber(1))
    .action(lazily(more, 'extendCommand'));
  onStudy(program, 'add', 'try a hand-picked point', 'studyq add resnet lr=0.003 optimizer=adam')
    .argument('[name=value...]', 'a value for each parameter that is not fixed')
    .action(lazily(more, 'addCommand'));
  onStudy(program, 'delete', "remove a study's directory with all its results", 'studyq delete resnet --yes')
    .option('-y, --yes', 'do not ask')
    .action(lazily(steer, 'deleteCommand'));
}

function addRunning(program: Command): void {
  const load = (): Promise<typeof import('./commands/engine.ts')> => import('./commands/engine.ts');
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
    .action(lazily(() => import('./commands/recover.ts'), 'recoverCommand'));
  program
    .command('worker')
    .description('run a worker in the foreground, logging JSON lines')
    .addArgument(new Argument('<role...>', 'one or more roles').choices(['submitter', 'poller', 'optimizer']))
    .addHelpText('after', '\nExample:\n  STUDYQ_REDIS_URL=redis://:password@localhost:6379 studyq worker submitter')
    .action(lazily(() => import('./commands/worker.ts'), 'workerCommand'));
}

export function buildProgram(sweep: SweepWords): Command {
  const program = new Command('studyq')
    .description('Parameter sweeps and hyperparameter searches that finish whatever happens to the login node.')
    .version(STUDYQ_VERSION)
    .showHelpAfterError('Add --help to see how it is used.')
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (text, write) => write(clean(text)) })
    .exitOverride();
  withExamples(program, 'studyq init', 'enqueue-study study.yaml --wait', 'studyq best study.yaml');
  addSettingUp(program.commandsGroup('Setting up:'));
  addStarting(program.commandsGroup('Starting:'), sweep);
  addLooking(program.commandsGroup('Looking:'));
  addSteering(program.commandsGroup('Steering:'));
  addRunning(program.commandsGroup('The engine:'));
  return program;
}

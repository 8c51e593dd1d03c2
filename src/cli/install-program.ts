import { type Command, Option } from 'commander';
import { METHODS } from '../engine/install/methods.ts';
import { define, lazily } from './define.ts';

export function addInstalling(engine: Command): void {
  const load = (): Promise<typeof import('./commands/install.ts')> => import('./commands/install.ts');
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
    .action(lazily(() => import('./commands/wake.ts'), 'wakeCommand'));
}

import type { Command } from 'commander';

/** Loads a command's code only when it runs, which keeps every other command quick to start. */
export function lazily<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => (await load())[name](...(args as never[]));
}

export function define(parent: Command, name: string, description: string, ...examples: string[]): Command {
  return parent
    .command(name)
    .description(description)
    .option('--json', 'print exactly one JSON value')
    .addHelpText(
      'after',
      `\nExample${examples.length > 1 ? 's' : ''}:\n${examples.map((line) => `  ${line}`).join('\n')}`,
    );
}

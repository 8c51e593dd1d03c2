import type { Command } from 'commander';

/** Loads a command's code only when it runs, which keeps every other command quick to start. */
export function lazily<Name extends string>(
  load: () => Promise<Record<Name, (...args: never[]) => Promise<void>>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => (await load())[name](...(args as never[]));
}

export function withExamples(command: Command, ...examples: string[]): Command {
  const lines = examples.map((line) => `  ${line}`);
  return command.addHelpText('after', `\nExample${examples.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
}

export function define(parent: Command, name: string, description: string, ...examples: string[]): Command {
  const command = parent.command(name).description(description).option('--json', 'print exactly one JSON value');
  return withExamples(command, ...examples);
}

export function onStudy(program: Command, name: string, description: string, ...examples: string[]): Command {
  return define(program, name, description, ...examples).argument(
    '<study>',
    'its name, its directory or its spec file',
  );
}

import { StudyqError } from '../errors.ts';
import { type OpenedSpec, openSpec } from '../spec/open.ts';
import type { SweepWords } from './sweep-arguments.ts';

export interface SpecOptions {
  sweep: SweepWords;
  config?: string;
}

/** The spec that `enqueue` or `convert` was given: a file or a sweep, and changes to it. */
export async function openGivenSpec(
  first: string | undefined,
  more: string[],
  { sweep, config }: SpecOptions,
): Promise<OpenedSpec> {
  const { axes, command = [] } = sweep;
  const words = first === undefined ? [] : [first, ...more];
  const example = 'For example: studyq enqueue -p lr 0.1 0.01 -- python train.py {flags}';
  const isSweep = axes.length > 0 || config !== undefined || sweep.command !== undefined;
  if (!isSweep && first !== undefined) return openSpec(first, more, process.env);
  const stray = words.find((word) => !word.includes('='));
  if (stray !== undefined && /\.(jsonc?|ya?ml|toml)$/i.test(stray)) {
    throw new StudyqError(
      'usage',
      `-p, --config and -- describe a study without a spec, but ${stray} is given as one.`,
      `To change a spec's values, write 'params.lr=[0.1, 0.01]'. For a base configuration, write --config ${stray}`,
    );
  }
  if (command.length === 0) {
    const problem = isSweep
      ? 'The command to run is missing; it follows --.'
      : 'Name a spec file, or describe a sweep.';
    throw new StudyqError('usage', problem, example);
  }
  const { openSweep } = await import('../spec/sweep.ts');
  return openSweep({ axes, command, config }, words);
}

import { realpath } from 'node:fs/promises';
import { StudyqError } from '../errors.ts';
import type { Code } from '../study/plan.ts';
import { type Reply, run, wordsOf } from '../system/run.ts';

const PATIENCE_MS = 15 * 60_000;
const OF_A_REPOSITORY = /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY)$/;

export function git(cwd: string, ...args: string[]): Promise<Reply> {
  // Inside a git hook these would point every call at the user's own repository.
  const own = Object.entries(process.env).filter(([name]) => !OF_A_REPOSITORY.test(name));
  const variables = { ...Object.fromEntries(own), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
  return run(['git', ...args], { cwd, variables, timeoutMs: PATIENCE_MS });
}

/** The output, or undefined if git fails or is not installed. */
export async function ask(cwd: string, ...args: string[]): Promise<string | undefined> {
  const reply = await git(cwd, ...args);
  return reply.exitCode === 0 ? reply.stdout : undefined;
}

export async function must(cwd: string, what: string, ...args: string[]): Promise<void> {
  const reply = await git(cwd, ...args);
  if (reply.exitCode !== 0) throw new StudyqError('invalid_spec', `code.git: cannot ${what}:\n${wordsOf(reply)}`);
}

export async function repositoryRoot(folder: string): Promise<string | undefined> {
  const root = await ask(folder, 'rev-parse', '--show-toplevel');
  return root && realpath(root);
}

/** Which commit a working tree is at, and whether it differs from it. */
export async function describeTree(root: string, untracked: 'no' | 'normal' = 'no'): Promise<Code> {
  const commit = await ask(root, 'rev-parse', '--verify', '--quiet', 'HEAD');
  const changes = commit && (await ask(root, 'status', '--porcelain', `--untracked-files=${untracked}`));
  return { root, commit, dirty: Boolean(changes) };
}

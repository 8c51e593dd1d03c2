import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { StudyqError } from '../errors.ts';
import type { Code } from '../study/plan.ts';
import { exists } from '../system/files.ts';
import { type Reply, run, wordsOf } from '../system/run.ts';

const PATIENCE_MS = 15 * 60_000;

export function git(cwd: string, ...args: string[]): Promise<Reply> {
  // Inside a git hook these would point every call at the user's own repository.
  const own = Object.entries(process.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name));
  const variables = { ...Object.fromEntries(own), GIT_TERMINAL_PROMPT: '0', GIT_OPTIONAL_LOCKS: '0' };
  return run(['git', ...args], { cwd, variables, timeoutMs: PATIENCE_MS });
}

/** The output, or undefined if git fails or is not installed. */
export async function ask(cwd: string, ...args: string[]): Promise<string | undefined> {
  const reply = await git(cwd, ...args);
  return reply.exitCode === 0 ? reply.stdout : undefined;
}

async function must(cwd: string, what: string, ...args: string[]): Promise<void> {
  const reply = await git(cwd, ...args);
  if (reply.exitCode !== 0) throw new StudyqError('invalid_spec', `code.git: cannot ${what}:\n${wordsOf(reply)}`);
}

export async function repositoryRoot(folder: string): Promise<string | undefined> {
  const root = await ask(folder, 'rev-parse', '--show-toplevel');
  return root && realpath(root);
}

/** Which commit a working tree is at, and whether it differs from it. */
export async function describeTree(root: string): Promise<Code> {
  const commit = await ask(root, 'rev-parse', '--verify', '--quiet', 'HEAD');
  const changes = commit && (await ask(root, 'status', '--porcelain', '--untracked-files=no'));
  return { root, commit, dirty: Boolean(changes) };
}

/** A URL without the password or token that people put in it. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/, '$1');
}

async function isSameRepository(root: string, url: string): Promise<boolean> {
  const plain = (address: string): string =>
    withoutCredentials(address)
      .replace(/^file:\/\//, '')
      .replace(/(\/?\.git)?\/*$/, '');
  const remotes = (await ask(root, 'config', '--get-regexp', String.raw`^remote\..*\.url$`)) ?? '';
  return [root, ...remotes.split('\n').map((line) => line.replace(/^\S+ /, ''))].map(plain).includes(plain(url));
}

async function warnings(root: string, commit: string, fromElsewhere: boolean): Promise<string[]> {
  const changed = ((await ask(root, 'status', '--porcelain')) ?? '').split('\n').filter(Boolean);
  const names =
    changed
      .slice(0, 3)
      .map((line) => line.slice(3))
      .join(', ') + (changed.length > 3 ? ', ...' : '');
  const hasRemote = Boolean(await ask(root, 'remote'));
  const unpushed =
    hasRemote && (await ask(root, 'rev-list', '-1', fromElsewhere ? 'HEAD' : commit, '--not', '--remotes'));
  const consequence = fromElsewhere ? 'trials will not see them' : 'others cannot reproduce this study until you push';
  return [
    ...(changed.length > 0 ? [`${root} has uncommitted changes (${names}); trials will not see them.`] : []),
    ...(unpushed ? [`${root} has unpushed commits; ${consequence}.`] : []),
  ];
}

async function resolveRef(repository: string, ref: string): Promise<string | undefined> {
  for (const name of [ref, `origin/${ref}`]) {
    const commit = await ask(repository, 'rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`);
    if (commit) return commit;
  }
  return undefined;
}

/** Puts a clean checkout in `target`: of `url`, or else of the repository around the spec. */
export async function cloneCode(
  request: { url?: string; ref?: string },
  base: string,
  target: string,
): Promise<{ code: Code; warnings: string[] }> {
  const around = await repositoryRoot(base);
  const isFolder = request.url !== undefined && (await exists(resolve(base, request.url)));
  const url = isFolder ? await realpath(resolve(base, request.url ?? '')) : (request.url ?? around);
  if (url === undefined) {
    throw new StudyqError(
      'invalid_spec',
      `code.git: ${base} is not in a git repository.`,
      'Give a `url`, or use `snapshot`.',
    );
  }
  const { ref = 'HEAD' } = request;
  await must(base, `clone ${withoutCredentials(url)}`, 'clone', '--quiet', '--no-checkout', '--', url, target);
  const isLocal = await exists(url);
  // A commit that no branch leads to has to be asked for by name.
  const fetched = async (): Promise<string | undefined> =>
    (await ask(target, 'fetch', '--quiet', '--', 'origin', ref)) === undefined
      ? undefined
      : resolveRef(target, 'FETCH_HEAD');
  const commit = (await resolveRef(isLocal ? url : target, ref)) ?? (await fetched());
  if (!commit) {
    throw new StudyqError(
      'invalid_spec',
      `code.git.ref: ${withoutCredentials(url)} has no branch, tag or commit "${ref}".`,
    );
  }
  await must(target, `check out ${ref}`, 'checkout', '--quiet', '--detach', commit);
  // Relative addresses of submodules start from where the project really lives.
  const origin = isLocal ? await ask(url, 'remote', 'get-url', 'origin') : undefined;
  if (origin) await must(target, 'set its origin', 'remote', 'set-url', 'origin', origin);
  const allowFiles = isLocal || url.startsWith('file:') ? ['-c', 'protocol.file.allow=always'] : [];
  await must(target, 'fetch its submodules', ...allowFiles, 'submodule', '--quiet', 'update', '--init', '--recursive');
  await must(target, 'set its origin', 'remote', 'set-url', 'origin', withoutCredentials(origin ?? url));
  const isOurs = around !== undefined && (await isSameRepository(around, url));
  return {
    code: { root: isOurs ? around : base, url: withoutCredentials(url), commit, dirty: false },
    warnings: isOurs ? await warnings(around, commit, url !== around) : [],
  };
}

import { constants } from 'node:fs';
import { copyFile, lstat, mkdir, mkdtemp, readlink, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import pMap from 'p-map';
import { StudyqError } from '../errors.ts';
import type { Code } from '../study/plan.ts';
import { FILE_CONCURRENCY, ifPresent, remove } from '../system/files.ts';
import { wordsOf } from '../system/run.ts';
import { sum, unique } from '../values/collections.ts';
import { describeTree, git, repositoryRoot } from './git.ts';

const LARGEST_MB = 500;
const MOST_FILES = 50_000;

interface Entry {
  path: string;
  bytes: number;
  isLink: boolean;
}

async function gitList(root: string, ...options: string[]): Promise<string[]> {
  const reply = await git(root, ...options, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  if (reply.exitCode !== 0)
    throw new StudyqError('refused', `code.snapshot needs git to list the files:\n${wordsOf(reply)}`);
  return unique(reply.stdout.split('\0').filter(Boolean));
}

/** Outside a repository, an empty one that is kept elsewhere lets git apply the folder's .gitignore files. */
async function listFiles(root: string): Promise<string[]> {
  if ((await repositoryRoot(root)) === root) return gitList(root);
  const repository = await mkdtemp(join(tmpdir(), 'studyq-'));
  try {
    await git(repository, 'init', '--quiet', '--bare');
    return await gitList(root, `--git-dir=${repository}`, `--work-tree=${root}`);
  } finally {
    await remove(repository);
  }
}

async function entriesOf(root: string): Promise<Entry[]> {
  const inspect = async (name: string): Promise<Entry[]> => {
    const path = resolve(root, name);
    const stats = await ifPresent(lstat(path));
    // A submodule, or another repository inside this one.
    if (stats?.isDirectory()) return entriesOf(path);
    return stats?.isFile() || stats?.isSymbolicLink()
      ? [{ path, bytes: stats.size, isLink: stats.isSymbolicLink() }]
      : [];
  };
  const names = await listFiles(root);
  if (names.length > MOST_FILES) throw tooLarge(root, `${names.length} files, and the limit is ${MOST_FILES}`);
  return (await pMap(names, inspect, FILE_CONCURRENCY)).flat();
}

function tooLarge(root: string, found: string): StudyqError {
  const hint = 'List data and outputs in .gitignore, and have the command name them by absolute path.';
  return new StudyqError('invalid_spec', `code.snapshot: ${root} has ${found}.`, hint);
}

async function copyEntry({ path, isLink }: Entry, root: string, target: string): Promise<void> {
  const copy = join(target, relative(root, path));
  await mkdir(dirname(copy), { recursive: true });
  if (!isLink) return copyFile(path, copy, constants.COPYFILE_FICLONE);
  const link = await readlink(path);
  const pointee = resolve(dirname(path), link);
  // A link to data beside the project must still lead there from the copy.
  const leavesProject = !isAbsolute(link) && relative(root, pointee).startsWith('..');
  await symlink(leavesProject ? pointee : link, copy);
}

/** Copies the project's tracked and unignored files, as they are now, to `target`. */
export async function snapshotCode(base: string, target: string): Promise<Code> {
  const root = (await repositoryRoot(base)) ?? base;
  const entries = await entriesOf(root);
  const megabytes = (bytes: number): number => Math.ceil(bytes / 2 ** 20);
  const total = megabytes(sum(entries.map(({ bytes }) => bytes)));
  if (total > LARGEST_MB) {
    const largest = entries.sort((a, b) => b.bytes - a.bytes).slice(0, 3);
    const names = largest.map(({ path, bytes }) => `${relative(root, path)} (${megabytes(bytes)} MB)`).join(', ');
    throw tooLarge(root, `${total} MB of files, and the limit is ${LARGEST_MB} MB. The largest: ${names}`);
  }
  await mkdir(target, { recursive: true });
  await pMap(entries, (entry) => copyEntry(entry, root, target), FILE_CONCURRENCY);
  return describeTree(root);
}

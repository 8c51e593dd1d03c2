import { randomBytes } from 'node:crypto';
import { stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { type Say, StudyqError } from '../errors.ts';
import type { Code, CodeRequest, Plan } from '../study/plan.ts';
import { exists, isInside, remove } from '../system/files.ts';
import { placeholdersIn } from '../template/placeholders.ts';
import { cloneCode } from './clone.ts';
import { describeTree, repositoryRoot } from './git.ts';
import { snapshotCode } from './snapshot.ts';

/** Otherwise every trial would fail, after its wait in the queue. A `before` step has the same folder. */
async function checkWorkdir({ base, workdir, directory }: Plan, { root }: Code, copy: string): Promise<void> {
  const path = resolve(base, workdir);
  if (placeholdersIn(workdir).length > 0 || !isInside(root, path) || isInside(directory, path)) return;
  if (await exists(join(copy, relative(root, path)))) return;
  throw new StudyqError(
    'invalid_spec',
    `code: trials would start in ${path}, which the frozen copy lacks.`,
    'A folder that is empty, ignored or (with `git`) not committed is left out. Add it, or set `workdir`.',
  );
}

/** An absolute path may well mean data, so the command is left as it is. */
async function warnOfLiveFiles({ command }: Plan, { root }: Code, copy: string, warn: Say): Promise<void> {
  const afterRoot = [command].flat().flatMap((word) => word.split(`${root}/`).slice(1));
  for (const name of new Set(afterRoot.map((rest) => rest.replace(/[\s"';|&)].*/s, '')))) {
    if (!(await stat(join(copy, name)).catch(() => undefined))?.isFile()) continue;
    warn(`The command names ${join(root, name)}, so later edits reach trials; a relative path means the frozen copy.`);
  }
}

async function copyCode(
  request: Exclude<CodeRequest, { live: true }>,
  base: string,
  target: string,
  warn: Say,
): Promise<Code> {
  if ('snapshot' in request) return snapshotCode(base, target);
  const { code, warnings } = await cloneCode(request.git, base, target);
  warnings.forEach((message) => warn(message));
  return code;
}

/** Sets the code aside under `directory` if the plan asks for that, and in any case finds out its commit. */
export async function freezeCode(plan: Plan, directory: string, warn: Say): Promise<Code | undefined> {
  const { codeRequest, base } = plan;
  if (!codeRequest || 'live' in codeRequest) {
    const root = await repositoryRoot(base);
    return root === undefined ? undefined : describeTree(root);
  }
  // Jobs may still be using an earlier copy, so each has a name of its own.
  const folder = join('code', randomBytes(4).toString('hex'));
  const target = join(directory, folder);
  try {
    const code = await copyCode(codeRequest, base, target, warn);
    await checkWorkdir(plan, code, target);
    await warnOfLiveFiles(plan, code, target, warn);
    return { ...code, folder };
  } catch (error) {
    await remove(target);
    throw error;
  }
}

import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Say } from '../errors.ts';
import type { Code, Plan } from '../study/plan.ts';
import { remove } from '../system/files.ts';
import { cloneCode, describeTree, repositoryRoot } from './git.ts';
import { snapshotCode } from './snapshot.ts';

/** Sets the code aside under `directory` if the plan asks for that, and in any case finds out its commit. */
export async function freezeCode({ codeRequest, base }: Plan, directory: string, warn: Say): Promise<Code | undefined> {
  if (!codeRequest) {
    const root = await repositoryRoot(base);
    return root === undefined ? undefined : describeTree(root);
  }
  // Jobs may still be using an earlier copy, so each has a name of its own.
  const folder = join('code', randomBytes(4).toString('hex'));
  const target = join(directory, folder);
  try {
    if ('snapshot' in codeRequest) return { ...(await snapshotCode(base, target)), folder };
    const { code, warnings } = await cloneCode(codeRequest.git, base, target);
    warnings.forEach((message) => warn(message));
    return { ...code, folder };
  } catch (error) {
    await remove(target);
    throw error;
  }
}

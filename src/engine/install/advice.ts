import { hostname } from 'node:os';
import { StudyqError } from '../../errors.ts';
import type { Site } from '../../study/site.ts';
import { exists } from '../../system/files.ts';
import { enginePath, outsideRedisUrl } from '../record.ts';
import { runsAsJob } from './job-mode.ts';
import { allInstallations, type Installation, isOnCluster, isOursHere, redisTag } from './record.ts';
import { endsAtLogout } from './survival.ts';

/** A study is accepted only when something can carry it out. */
export async function checkEngineReaches(site: Site): Promise<void> {
  if (!site.machine || !(await runsAsJob())) return;
  throw new StudyqError(
    'usage',
    'The engine runs as a scheduler job, so it cannot start trials on this machine.',
    'Choose another `site`, or give this study an engine of its own with another STUDYQ_HOME.',
  );
}

/** Only a timer of this host brings back the workers that run trials on it. */
export function covers({ method, host }: Installation, site: Site): boolean {
  return !site.machine || (!isOnCluster(method) && host === hostname());
}

/** One line for `enqueue` if nothing would bring the engine back. What is installed follows an upgrade instead. */
export async function survivalAdvice(site: Site): Promise<string | undefined> {
  const installations = await allInstallations();
  for (const installation of installations.filter(isOursHere)) {
    if (installation.redis !== redisTag()) {
      return 'The engine was installed with another STUDYQ_REDIS_URL; to use this one, run: studyq engine install';
    }
    await (await import('./launcher.ts')).followProgram(installation);
  }
  if (installations.some((installation) => covers(installation, site))) return undefined;
  // Workers that somebody else starts, such as Docker, are theirs to bring back.
  if (outsideRedisUrl() && !(await exists(enginePath()))) return undefined;
  const event = (await endsAtLogout()) ? 'your logout' : 'a reboot';
  return `The engine would not survive ${event} here; to have it come back by itself, run: studyq engine install`;
}

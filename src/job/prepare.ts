import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import pMap from 'p-map';
import { prepareWorkingDirectory } from '../clients/cluster-utils/places.ts';
import { prepareSherpaTrial } from '../clients/sherpa.ts';
import type { Layout } from '../directory/layout.ts';
import { hasCode } from '../errors.ts';
import { mergeConfig } from '../spec/config-file.ts';
import { FILE_CONCURRENCY, replaceFile } from '../system/files.ts';
import { nestedParamsJson } from '../values/params.ts';
import { provideLibrary } from './library.ts';
import { leadOf, type Submission } from './script.ts';
import { clientOf } from './trial-context.ts';

/** A job of another submission may be reading the file, so one that exists is never written in place. */
async function write(path: string, text: string, folderIsNew: boolean): Promise<void> {
  try {
    if (folderIsNew) return await writeFile(path, text, { flag: 'wx' });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
  await replaceFile(path, text);
}

/** Writes all that a submission's jobs will read. */
export async function prepareFiles(layout: Layout, submission: Submission, script: string): Promise<void> {
  const { plan } = submission;
  const { config } = plan;
  await provideLibrary(layout.root, plan);
  await pMap(
    submission.attempts,
    async (attempt) => {
      const { trial, params } = attempt;
      const client = clientOf(plan, trial)?.name;
      const folderIsNew = (await mkdir(layout.trial(trial), { recursive: true })) !== undefined;
      if (client === 'cluster_utils') await prepareWorkingDirectory(layout, trial);
      else await mkdir(layout.work(trial), { recursive: true });
      if (client === 'sherpa') await prepareSherpaTrial(layout, plan, attempt);
      await write(layout.params(trial), nestedParamsJson(params), folderIsNew);
      if (config) await write(layout.config(trial, config.format), mergeConfig(config, params), folderIsNew);
    },
    FILE_CONCURRENCY,
  );
  const path = `${layout.submission({ token: submission.token, lead: leadOf(submission) })}.sh`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, script, { mode: 0o755, flag: 'wx' });
}

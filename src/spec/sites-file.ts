import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { StudyqError } from '../errors.ts';
import { SCHEDULERS } from '../schedulers/registry.ts';
import type { ResourceRequest } from '../study/resources.ts';
import { listDirectory } from '../system/files.ts';
import type { Variables } from '../system/programs.ts';
import { isTable, type Value } from '../values/json.ts';
import { readDocument } from './document/read.ts';
import { anyText, byShape, interval, listOf, mapOf, table, text, whole, words } from './fields.ts';
import { Problems } from './problems.ts';
import { environmentSchema, resourcesSchema } from './schema.ts';

const absolutePath = z.string().regex(/^\/./, 'it must be an absolute path');

const sshTable = table({ host: text, user: text, port: whole(1, 65_535), identity: text, options: words })
  .refine(({ host }) => host, 'it needs a `host`')
  .transform(({ host = '', user, port, identity, options = [] }) => [
    ...(user ? ['-l', user] : []),
    ...(port ? ['-p', String(port)] : []),
    ...(identity ? ['-i', identity] : []),
    ...options,
    host,
  ]);

const detect = table({ hostname: listOf(text), variable: text, file: text, contains: text })
  .refine(
    ({ hostname, variable, file }) => hostname ?? variable ?? file,
    'it needs a `hostname`, a `variable` or a `file`',
  )
  .refine(({ file, contains }) => file ?? !contains, '`contains` needs a `file`');

const siteSchema = table({
  scheduler: z.enum(Object.keys(SCHEDULERS)),
  detect,
  resources: resourcesSchema,
  environment: environmentSchema,
  queues: mapOf(
    z.string(),
    byShape<ResourceRequest>((value) =>
      typeof value === 'string' ? text.transform((queue) => ({ queue })) : resourcesSchema,
    ),
  ),
  max_jobs: whole(1, 100_000),
  max_array: byShape((value) => (value === false ? z.unknown().transform(() => 0) : whole(0, 100_000))),
  poll_interval: interval,
  command_timeout: interval,
  grace: interval,
  slots: whole(1, 100_000),
  tokens: listOf(text).refine((tokens) => tokens.length > 0, 'it must list at least one'),
  ssh: byShape<string[]>((value) => (isTable(value as Value) ? sshTable : words)),
  path_map: mapOf(absolutePath, absolutePath),
  options: mapOf(z.string(), anyText),
});

export type SiteEntry = z.output<typeof siteSchema>;

export interface SitesFile {
  entries: Map<string, SiteEntry>;
  /** Where its relative paths start. */
  base: string;
  problems: Problems;
}

async function defaultFile(variables: Variables): Promise<string | undefined> {
  const folder = join(variables['XDG_CONFIG_HOME'] || join(homedir(), '.config'), 'studyq');
  const [name, second] = (await listDirectory(folder)).filter((entry) => /^sites\.(json|ya?ml|toml)$/i.test(entry));
  if (second)
    throw new StudyqError('invalid_spec', `${folder} holds both ${name} and ${second}.`, 'Keep one sites file.');
  return name && join(folder, name);
}

export async function readSitesFile(variables: Variables): Promise<SitesFile> {
  const file = variables['STUDYQ_SITES'] || (await defaultFile(variables));
  const document = file
    ? await readDocument(file)
    : { file: 'the built-in sites', data: null, where: () => 'built in' };
  const problems = new Problems(document);
  const names = Object.keys(problems.read(mapOf(z.string(), z.unknown()), []) ?? {}).filter(
    (name) => name !== '$schema',
  );
  const entries = new Map(names.map((name) => [name, problems.read(siteSchema, [name]) ?? {}]));
  problems.throwIfAny();
  return { entries, base: dirname(resolve(file ?? '.')), problems };
}

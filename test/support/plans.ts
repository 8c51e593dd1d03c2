import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { loadSpec } from '../../src/spec/load.ts';

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'studyq-unit-')));
  folders.push(folder);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content as string);
  return folder;
}

/** The plan of a spec, given as text or as an object. With nothing on PATH, `auto` is the local site. */
export async function planOf(spec, { file = 'spec.json', overrides = [], files = {}, sites = {} } = {}) {
  const text =
    typeof spec === 'string' || Buffer.isBuffer(spec) ? spec : JSON.stringify({ command: 'true', ...spec }, null, 2);
  const folder = scratch({ [file]: text, 'sites.json': JSON.stringify(sites), ...files });
  return (await loadSpec(join(folder, file), overrides, { STUDYQ_SITES: join(folder, 'sites.json') })).plan;
}

/** The message with which a spec is refused, without its folder. */
export async function refusalOf(spec, options = {}) {
  const error = await planOf(spec, options).then(
    () => ({ code: 'accepted', message: '' }),
    (thrown) => thrown,
  );
  if (error.code !== 'invalid_spec') throw new Error(`Expected a refusal, but got ${error.code}: ${error.stack}`);
  return error.message.replaceAll(/\S*studyq-unit-\w+\//g, '');
}

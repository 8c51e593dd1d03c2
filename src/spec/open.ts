import { realpath } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { StudyqError } from '../errors.ts';
import { isTable, type Table } from '../values/json.ts';
import { readDocument } from './document/read.ts';
import { withOverrides } from './overrides.ts';
import { Problems } from './problems.ts';

/** A spec's keys and values, not yet checked. */
export interface OpenedSpec {
  data: Table;
  problems: Problems;
  /** Where relative paths start. */
  base: string;
}

export async function openSpec(file: string, overrides: string[]): Promise<OpenedSpec> {
  const document = await readDocument(file);
  const data = document.data ?? {};
  if (!isTable(data)) {
    throw new StudyqError('invalid_spec', `${file}:1: a spec is a table of keys such as \`command\` and \`params\`.`);
  }
  return {
    data,
    problems: new Problems(withOverrides(document, data, overrides)),
    base: await realpath(dirname(resolve(file))),
  };
}

import { createReadStream } from 'node:fs';
import { extname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { hasCode, messageOf, StudyqError } from '../../errors.ts';
import type { DocumentFormat } from '../../study/plan.ts';
import type { Value } from '../../values/json.ts';
import { parseJson } from './json.ts';
import { parseToml } from './toml.ts';
import { type Path, SyntaxProblem, type Tree } from './tree.ts';
import { parseYaml } from './yaml.ts';

const LARGEST_BYTES = 4 * 1024 * 1024;
const FORMATS: Record<string, DocumentFormat> = {
  '.json': 'json',
  '.jsonc': 'json',
  '.yaml': 'yaml',
  '.yml': 'yaml',
  '.toml': 'toml',
};

export type Parsers = Record<DocumentFormat, (text: string) => Tree>;
const PARSERS: Parsers = { json: parseJson, yaml: parseYaml, toml: parseToml };

/** A file that a person typed. */
export interface Document {
  file: string;
  format: DocumentFormat;
  text: string;
  data: Value;
  /** Such as `study.yaml:12`. */
  where(path: Path): string;
}

const invalid = (message: string, hint?: string): StudyqError => new StudyqError('invalid_spec', message, hint);

function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || (first === 0 && second !== 0) ? 'utf-16be' : 'utf-8';
}

function decode(file: string, bytes: Buffer): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).replaceAll(/\r\n?/g, '\n');
  } catch {
    const line = bytes.toString('utf8').split('\uFFFD', 1)[0]?.split('\n').length;
    throw invalid(`${file}:${line}: this line is not UTF-8 text.`, 'Save the file as UTF-8.');
  }
}

export async function readText(file: string): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: LARGEST_BYTES })).catch((error: unknown) => {
    if (hasCode(error, 'EISDIR')) throw invalid(`${file} is a directory.`, 'Name a JSON, YAML or TOML file.');
    throw invalid(hasCode(error, 'ENOENT') ? `${file} does not exist.` : `${file} cannot be read: ${messageOf(error)}`);
  });
  if (bytes.length > LARGEST_BYTES) throw invalid(`${file} is larger than the limit of ${LARGEST_BYTES / 2 ** 20} MB.`);
  return decode(file, bytes);
}

/** Characters that word processors put in, and that no parser explains. */
function lookAlike(line: string): string {
  if (/[\u201c\u201d\u2018\u2019]/.test(line)) return ' (the line has curly quotes; use straight ones)';
  return /[\u00a0\u200b]/.test(line) ? ' (the line has a non-breaking or invisible space; retype it)' : '';
}

export function parseText(file: string, format: DocumentFormat, text: string, parsers = PARSERS): Document {
  const lineAt = (offset: number): number => text.slice(0, offset).split('\n').length;
  try {
    const { data, offsets } = parsers[format](text);
    return { file, format, text, data, where: (path) => `${file}:${lineAt(offsets.find(path))}` };
  } catch (error) {
    if (error instanceof RangeError) throw invalid(`${file}: values are nested too deeply.`);
    if (!(error instanceof SyntaxProblem)) throw error;
    const line = lineAt(error.offset);
    throw invalid(`${file}:${line}: ${error.message}${lookAlike(text.split('\n')[line - 1] ?? '')}`);
  }
}

export type Source = Pick<Document, 'file' | 'format' | 'text'>;

export async function readSource(file: string): Promise<Source> {
  const text = await readText(file);
  const format = FORMATS[extname(file).toLowerCase()];
  if (!format) throw invalid(`${file}: its name must end in .json, .yaml, .yml or .toml, which says how to read it.`);
  return { file, format, text };
}

export async function readDocument(file: string): Promise<Document> {
  const { format, text } = await readSource(file);
  return parseText(file, format, text);
}

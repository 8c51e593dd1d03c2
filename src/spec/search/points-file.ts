import { CsvError, parse } from 'csv-parse/sync';
import { StudyqError } from '../../errors.ts';
import { plural } from '../../values/collections.ts';
import { toJson } from '../../values/json.ts';
import { Numeral } from '../../values/numeral.ts';
import type { Literal, Params } from '../../values/params.ts';
import { parseText, readText } from '../document/read.ts';

const DECIMAL_COMMA = /^[+-]?\d+,\d+(e[+-]?\d+)?$/i;
const THOUSANDS = /^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/;

interface Row {
  record: string[];
  info: { lines: number };
}

/** The points of a CSV file, and the line of each. */
export interface PointsFile {
  points: Params[];
  lines: number[];
}

function invalid(file: string, line: number, message: string): StudyqError {
  return new StudyqError('invalid_spec', `${file}:${line}: ${message}`);
}

function readRows(file: string, text: string): { rows: Row[]; delimiter: string } {
  // Excel may name the separator on a line of its own.
  const [stated = '', named] = /^sep=(.)(?=\n)/i.exec(text) ?? [];
  const body = text.slice(stated.length);
  const header = /^(?!#).*\S.*$/m.exec(body)?.[0].replaceAll(/"[^"]*"/g, '') ?? '';
  const delimiter = named ?? [';', '\t', ','].find((mark) => header.includes(mark)) ?? ',';
  const lenient = { trim: true, skip_empty_lines: true, relax_column_count: true, comment_no_infix: true };
  try {
    const rows = parse(body, { ...lenient, delimiter, comment: '#', info: true }) as unknown as Row[];
    return { rows: rows.filter(({ record }) => record.some(Boolean)), delimiter };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw invalid(file, Number(error['lines']), 'a quote is out of place; quote the whole cell, and double any inside');
  }
}

function literalOf(cell: string): Literal {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase();
  if (/^[[{].*[\]}]$/s.test(cell)) {
    try {
      return toJson(parseText('', 'json', cell).data);
    } catch {
      return JSON.stringify(cell);
    }
  }
  // 007 is a name.
  return (!/^0\d/.test(cell) && Numeral.parse(cell)?.text) || JSON.stringify(cell);
}

/** A header of parameter names, then a point to a row. An empty cell leaves its parameter out. */
export async function readPointsFile(file: string): Promise<PointsFile> {
  const { rows: all, delimiter } = readRows(file, await readText(file));
  const [header, ...rows] = all;
  if (!header || rows.length === 0) throw invalid(file, 1, 'it needs a line of parameter names, then a line a point');
  const names = header.record;
  const twice = names.find((name, i) => name !== '' && names.indexOf(name) < i);
  if (twice) throw invalid(file, header.info.lines, `the column ${twice} is there twice; keep one`);
  const hasDecimalCommas = rows.some(({ record }) => record.some((cell) => DECIMAL_COMMA.test(cell)));
  const points = rows.map(({ record, info: { lines } }) => {
    // pandas writes its index as a first column without a name.
    const stray = record.find((cell, i) => i > 0 && cell !== '' && !names[i]);
    if (stray !== undefined || record.length <= names.findLastIndex(Boolean)) {
      throw invalid(
        file,
        lines,
        `found ${plural(record.length, 'cell')} under ${plural(names.filter(Boolean).length, 'name')}`,
      );
    }
    const cells = record.flatMap((cell, i) => (cell === '' || !names[i] ? [] : [[names[i], cell] as const]));
    for (const [name, cell] of cells) {
      const isUnclear =
        delimiter === ',' ? /^[+-]?[1-9]\d{0,2}(,\d{3})+$/.test(cell) : hasDecimalCommas && THOUSANDS.test(cell);
      if (isUnclear) throw invalid(file, lines, `${name} is ${cell}, which could be two numbers; write 1000 or 1.5`);
      if (/^[\u201c\u2018]/.test(cell)) throw invalid(file, lines, `${name} has curly quotes; use straight ones`);
      if (cell.includes('\0')) throw invalid(file, lines, `${name} holds a NUL character`);
    }
    const pointed = (cell: string): string => (DECIMAL_COMMA.test(cell) ? cell.replace(',', '.') : cell);
    return Object.fromEntries(cells.map(([name, cell]) => [name, literalOf(pointed(cell))]));
  });
  return { points, lines: rows.map(({ info }) => info.lines) };
}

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
  // Only above the names is a # a comment; below them it begins a value.
  const body = text.slice(stated.length).replace(/^(\s*#.*)+/, (comments) => comments.replaceAll(/.+/g, ''));
  const header = /^.*\S.*$/m.exec(body)?.[0].replaceAll(/"[^"]*"/g, '') ?? '';
  const delimiter = named ?? [';', '\t', ','].find((mark) => header.includes(mark)) ?? ',';
  const lenient = { trim: true, skip_empty_lines: true, relax_column_count: true };
  try {
    const rows = parse(body, { ...lenient, delimiter, info: true }) as unknown as Row[];
    return { rows: rows.filter(({ record }) => record.some(Boolean)), delimiter };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw invalid(file, Number(error['lines']), 'a quote is out of place; quote the whole cell, and double any inside');
  }
}

function isNumeric(cell: string): boolean {
  return DECIMAL_COMMA.test(cell) || Numeral.parse(cell) !== undefined;
}

/** Why a cell cannot be taken at its word, if it cannot. */
function doubtAbout(
  cell: string,
  file: { delimiter: string; hasDecimalCommas: boolean; isAmongNumbers: boolean },
): string | undefined {
  if (file.delimiter === ',' ? DECIMAL_COMMA.test(cell) : file.hasDecimalCommas && THOUSANDS.test(cell)) {
    return 'which can be read in two ways; write a number as 1000 or 1.5, and a list as [0, 1]';
  }
  if (/^#[A-Z/0]+[!?]?$/.test(cell) && !/^#[\dA-F]+$/.test(cell)) {
    return "which is a spreadsheet's error; correct its formula";
  }
  if (/^[\u201c\u2018]/.test(cell)) return 'with curly quotes; use straight ones';
  if (cell.includes('\0')) return 'which holds a NUL character';
  const isGarbled = file.isAmongNumbers && !isNumeric(cell) && !/\p{L}|^[[{]/u.test(cell);
  return isGarbled ? 'but the column holds numbers; write it as 1000 or 1.5, or leave it empty' : undefined;
}

function literalOf(cell: string): Literal {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase();
  if (/^-?inf(inity)?$/i.test(cell)) return Numeral.float(cell.startsWith('-') ? -Infinity : Infinity).text;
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
  const numeric = new Set(names.filter((_, i) => rows.some(({ record }) => isNumeric(record[i] ?? ''))));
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
      const doubt = doubtAbout(cell, { delimiter, hasDecimalCommas, isAmongNumbers: numeric.has(name) });
      if (doubt) throw invalid(file, lines, `${name} is ${JSON.stringify(cell)}, ${doubt}`);
    }
    const pointed = (cell: string): string => (DECIMAL_COMMA.test(cell) ? cell.replace(',', '.') : cell);
    return Object.fromEntries(cells.map(([name, cell]) => [name, literalOf(pointed(cell))]));
  });
  return { points, lines: rows.map(({ info }) => info.lines) };
}

import type { Variables } from '../../system/programs.ts';

type Paint = (text: string) => string;
export type Tone = 'plain' | 'strong' | 'faint' | 'good' | 'doubtful' | 'bad';

export interface Style extends Record<Tone, Paint> {
  marks: Record<'dot' | 'line' | 'record' | 'axis' | 'done' | 'open', string>;
}

const UNICODE = { dot: '·', line: '─', record: '●', axis: '│', done: '█', open: '░' };
const ASCII = { dot: '.', line: '-', record: '*', axis: '|', done: '#', open: '-' };

export function styleFor(variables: Variables, isTerminal: boolean): Style {
  const paint =
    (on: number, off: number): Paint =>
    (text) =>
      isTerminal && !variables['NO_COLOR'] ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  const locale = variables['LC_ALL'] || variables['LC_CTYPE'] || variables['LANG'] || '';
  return {
    plain: (text) => text,
    strong: paint(1, 22),
    faint: paint(2, 22),
    good: paint(32, 39),
    doubtful: paint(33, 39),
    bad: paint(31, 39),
    marks: isTerminal && /utf-?8/i.test(locale) ? UNICODE : ASCII,
  };
}

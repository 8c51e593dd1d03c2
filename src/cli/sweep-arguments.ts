/** The parts of a command line that describe a sweep. */
export interface SweepWords {
  /** For each `-p`, the name and then the values. */
  axes: string[][];
  /** What follows `--`. */
  command?: string[];
}

const NEGATIVE_NUMBER = /^-(\.?\d|\.?inf$)/i;
const ASSIGNMENT = /^[a-z_][\w.,:/-]*=/i;

/**
 * Takes a sweep out of the arguments, because commander can neither group the values of a repeated option nor say
 * where `--` stood. The values of `-p` end at the next option or key=value.
 */
export function takeSweep(argv: string[]): { rest: string[]; sweep: SweepWords } {
  if (argv[0] !== 'enqueue' && argv[0] !== 'convert') return { rest: argv, sweep: { axes: [] } };
  const end = argv.includes('--') ? argv.indexOf('--') : undefined;
  const rest: string[] = [];
  const axes: string[][] = [];
  let axis: string[] | undefined;
  for (const word of argv.slice(0, end)) {
    const param = /^(?:-p|--param(?:=(.*))?)$/s.exec(word);
    const isOption = /^-./.test(word) && !NEGATIVE_NUMBER.test(word);
    if (param) {
      axis = param[1] === undefined ? [] : [param[1]];
      axes.push(axis);
    } else if (axis && !isOption && (axis.length === 0 || !ASSIGNMENT.test(word))) {
      axis.push(word);
    } else {
      axis = undefined;
      rest.push(word);
    }
  }
  return { rest, sweep: { axes, command: end === undefined ? undefined : argv.slice(end + 1) } };
}

import type { Value } from '../../values/json.ts';

export type Path = (string | number)[];

const DEEPEST = 64;

/** A file that cannot be read as its format. */
export class SyntaxProblem extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

/** A document's value, and where in the text each part of it stands. */
export interface Tree {
  data: Value;
  offsets: Offsets;
}

export class Offsets {
  private readonly byPath = new Map<string, number>();

  /** Also refuses what no format should get past us. */
  note(path: Path, offset: number): void {
    if (path.length > DEEPEST) throw new SyntaxProblem(offset, `values are nested more than ${DEEPEST} deep`);
    if (path.at(-1) === '__proto__') throw new SyntaxProblem(offset, '`__proto__` cannot be a key; rename it');
    const key = JSON.stringify(path);
    if (!this.byPath.has(key)) this.byPath.set(key, offset);
  }

  /** Of the path, or else of the nearest thing that holds it. */
  find(path: Path): number {
    return this.byPath.get(JSON.stringify(path)) ?? (path.length > 0 ? this.find(path.slice(0, -1)) : 0);
  }
}

export function repeatedKey(key: string, offset: number): SyntaxProblem {
  return new SyntaxProblem(offset, `the key \`${key}\` is given twice; keep one`);
}

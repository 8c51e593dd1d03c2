/** The first three are faults in the user's input (exit 2); everything else went wrong on the way (exit 1). */
export type ErrorCode =
  | 'usage'
  | 'invalid_spec'
  | 'not_found'
  | 'refused'
  | 'damaged'
  | 'newer_format'
  | 'engine'
  | 'spent'
  | 'waiting';

/** An error that a person can act on: what was found, and what to do. */
export class StudyqError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly hint?: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with one of these codes, such as ENOENT. */
export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

export function isDiskFull(error: unknown): boolean {
  // Node 20 has no name for EDQUOT and reports its number.
  return hasCode(error, 'ENOSPC', 'EDQUOT', 'Unknown system error -122');
}

/** For a value that the surrounding logic guarantees. */
export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`Internal error: ${what} is missing.`);
  return value;
}

/** Tells the person at the terminal something that is no error. */
export type Say = (message: string) => void;

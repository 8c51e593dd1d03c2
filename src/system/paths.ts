import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const LEADING_VARIABLE = /^\$(?:(\w+)|\{(\w+)\})(?=\/|$)/;

/** Expands what people put at the start of a path: `~`, or a variable such as `$SCRATCH`. The rest stays text. */
export function expandStart(path: string): string {
  if (path === '~' || path.startsWith('~/')) return join(homedir(), path.slice(1));
  return path.replace(LEADING_VARIABLE, (whole, bare?: string, braced = '') => process.env[bare ?? braced] || whole);
}

/** A path from a file: relative ones start at that file's folder. */
export function resolvePath(base: string, path: string): string {
  return resolve(base, expandStart(path));
}

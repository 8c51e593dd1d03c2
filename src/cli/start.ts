import { writeSync } from 'node:fs';
import { loadPart } from '../system/parts.ts';

/** Answers `--version` before anything is loaded. */
export async function start(argv: string[]): Promise<void> {
  if (/^(enqueue )?(--version|-V)$/.test(argv.join(' '))) {
    writeSync(1, `${STUDYQ_VERSION}\n`);
    return;
  }
  await (loadPart('./main.js') as typeof import('./main.ts')).main(argv);
}

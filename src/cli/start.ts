import { writeSync } from 'node:fs';

/** Answers `--version` before anything is loaded. */
export async function start(argv: string[]): Promise<void> {
  if (/^(enqueue )?(--version|-V)$/.test(argv.join(' '))) {
    writeSync(1, `${STUDYQ_VERSION}\n`);
    return;
  }
  const { main } = await import('./main.ts');
  await main(argv);
}

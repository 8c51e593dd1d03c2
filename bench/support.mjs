import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const STUDYQ = fileURLToPath(new URL('../dist/studyq.js', import.meta.url));

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Works in a new folder that holds `spec.json`, with an engine of its own and default settings. */
export async function inScratch(spec, work) {
  const folder = mkdtempSync(join(tmpdir(), 'studyq-bench-'));
  process.chdir(folder);
  Object.assign(process.env, { STUDYQ_HOME: join(folder, 'home'), STUDYQ_SITES: '', XDG_CONFIG_HOME: folder });
  writeFileSync('spec.json', JSON.stringify(spec));
  const studyq = (...args) => execFileSync(process.execPath, [STUDYQ, ...args], { stdio: 'pipe' });
  try {
    await work(studyq);
  } finally {
    studyq('engine', 'stop');
    rmSync(folder, { recursive: true });
  }
}

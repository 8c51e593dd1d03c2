// Fails if a folder imports from one that is listed after it, types included. So folders can form no cycle.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The layers of docs/architecture.md, from the inside out. */
const ORDER = [
  ['errors.ts', 'values', 'template', 'search', 'study'],
  ['system', 'directory', 'schedulers', 'code'],
  ['spec', 'suggest', 'clients', 'job'],
  ['results', 'charts'],
  ['store', 'queue', 'engine', 'report', 'workers'],
  ['operations', 'onboarding'],
  ['library', 'web', 'cli', 'index.ts'],
].flat();

const folderOf = (path) => path.replace(/^src\//, '').split('/')[0];

function faultsOf(file) {
  const own = ORDER.indexOf(folderOf(file));
  if (own < 0) return [`${file}: give its folder a place in scripts/check-layers.mjs and docs/architecture.md`];
  const imports = readFileSync(file, 'utf8').matchAll(/\b(?:from|import)[\s(]+'(\.[^']*)'/g);
  return [...imports]
    .map(([, path]) => join(dirname(file), path))
    .filter((target) => ORDER.indexOf(folderOf(target)) > own)
    .map((target) => `${file} imports ${target}, which is further out; move what both need inward`);
}

const faults = ['src', 'workers']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => join(root, name)))
  .filter((file) => /(?<!\.d)\.tsx?$/.test(file))
  .flatMap(faultsOf);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;

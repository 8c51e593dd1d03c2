// Installs the dependencies if any is missing, then builds. It needs nothing but Node and npm.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const { dependencies, devDependencies } = readJson('package.json');
const { packages: locked } = readJson('package-lock.json');

function isInstalled(name) {
  const folder = `node_modules/${name}`;
  return existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === locked[folder].version;
}

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error('Installing dependencies with npm ci ...');
  // During `npm install --global git+...` or `npm pack --dry-run`, npm hands its own mode down to us.
  const mode = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--include=dev'];
  const { status } = spawnSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', ...mode], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

await import('./build.mjs');

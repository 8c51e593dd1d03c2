// Installs the dependencies if any is missing, then builds. It needs nothing but Node and npm.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const { name, devDependencies } = readJson('package.json');
const { packages: locked } = readJson('package-lock.json');

// To install from a git URL, npm first runs an inner `npm install` in a temporary clone, and then this script again.
const isTemporaryClone = basename(process.cwd()).startsWith('git-clone');
if (isTemporaryClone && process.env._PACOTE_NO_PREPARE_) process.exit(0);

// With --global, the inner install has linked that clone in as the package, and npm would unpack into the link.
const installed = join(process.env.npm_config_global_prefix ?? '', 'lib', 'node_modules', name);
if (isTemporaryClone && existsSync(installed) && lstatSync(installed).isSymbolicLink()) {
  if (realpathSync(installed) === process.cwd()) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

function isInstalled(dependency) {
  const folder = `node_modules/${dependency}`;
  return existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === locked[folder].version;
}

if (!Object.keys(devDependencies).every(isInstalled)) {
  console.error('Installing dependencies with npm ci ...');
  // During `npm install --global` or `npm pack --dry-run`, npm hands its own mode down to us.
  const mode = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--include=dev'];
  const { status } = spawnSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', ...mode], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

await import('./build.mjs');

import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

type Part = { exports: unknown; script: Script; source: Buffer };

const parts = new Map<string, Part>();

/** Compiled code suits one version of Node with one set of flags. */
const COMPILED = join(__dirname, 'compiled', [process.version, process.arch, ...process.execArgv].join('_'));

/** V8 checks only a source's length, so the source is stored ahead of its compiled code. */
function compiledCode(name: string, source: Buffer): Buffer | undefined {
  try {
    const stored = readFileSync(join(COMPILED, name.replace(/js$/, 'bin')));
    return source.equals(stored.subarray(0, source.length)) ? stored.subarray(source.length) : undefined;
  } catch {
    return undefined;
  }
}

/**
 * `require` for the parts of the bundle, with the code that the build compiled where that suits this Node. Compiling
 * is otherwise most of what a command or a worker takes to start.
 */
export function loadPart(id: string): unknown {
  if (!id.startsWith('./')) return require(id);
  const name = id.slice(2);
  const known = parts.get(name);
  if (known) return known.exports;
  const filename = join(__dirname, name);
  const source = readFileSync(filename);
  const wrapped = `(function (module, exports, require, __filename, __dirname) {${source.toString()}\n})`;
  const script = new Script(wrapped, { filename, cachedData: compiledCode(name, source) });
  const part: Part = { exports: {}, script, source: isCompiling ? source : Buffer.alloc(0) };
  parts.set(name, part);
  (script.runInThisContext() as (...given: unknown[]) => void)(part, part.exports, loadPart, filename, __dirname);
  return part.exports;
}

let isCompiling = false;

/** For the build: loads some parts, and stores all that V8 compiled on the way. */
export function compileParts(ids: string[]): void {
  isCompiling = true;
  ids.forEach(loadPart);
  mkdirSync(COMPILED, { recursive: true });
  for (const [name, { source, script }] of parts) {
    writeFileSync(join(COMPILED, name.replace(/js$/, 'bin')), Buffer.concat([source, script.createCachedData()]));
  }
}

import { readFileSync } from 'node:fs';

export function reply(stdout, { stderr = '', exitCode = 0 } = {}) {
  return { stdout, stderr, exitCode, started: true, timedOut: false };
}

/** What a real scheduler's command once answered, from a `captures` folder beside the test. */
export function capturesOf(testUrl) {
  return (name) => {
    const text = readFileSync(new URL(`captures/${name}.txt`, testUrl), 'utf8');
    const [, exitCode, stdout, stderr] = /^exit: (\d+)$[^]*?^--- stdout\n([^]*?)^--- stderr\n([^]*)/m.exec(text);
    return reply(stdout.trimEnd(), { stderr: stderr.trimEnd(), exitCode: Number(exitCode) });
  };
}

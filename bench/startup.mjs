// How long commands take to start, as a ratio to bare `node` in the same run. Usage: node bench/startup.mjs
import { spawnSync } from 'node:child_process';
import { inScratch, median, STUDYQ } from './support.mjs';

const RUNS = 60;

// Loading certificates would slow every start alike, and so flatter the ratios.
delete process.env.NODE_EXTRA_CA_CERTS;

await inScratch({ command: ['true', '{x}'], site: 'local', params: { x: [1, 2, 3] } }, (studyq) => {
  studyq('enqueue', 'spec.json', '--wait');
  studyq('engine', 'stop');
  const commands = {
    node: ['-e', ''],
    'studyq --version': [STUDYQ, '--version'],
    'studyq status': [STUDYQ, 'status', 'spec'],
  };
  const times = Object.fromEntries(Object.keys(commands).map((name) => [name, []]));
  // Taking turns spreads the machine's noise evenly.
  for (let run = 0; run < RUNS; run++) {
    for (const [name, args] of Object.entries(commands)) {
      const start = performance.now();
      if (spawnSync(process.execPath, args).status !== 0) throw new Error(`${name} failed`);
      times[name].push(performance.now() - start);
    }
  }
  for (const [name, all] of Object.entries(times)) {
    console.log(
      `${name.padEnd(18)}${median(all).toFixed(1).padStart(7)} ms  ${(median(all) / median(times.node)).toFixed(2)}x`,
    );
  }
});

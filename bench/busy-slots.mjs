// How much of the time the slots of an adaptive search are busy. Usage: node bench/busy-slots.mjs [TRIALS]
import { readFileSync } from 'node:fs';
import { inScratch, seconds } from './support.mjs';

const trials = Number(process.argv[2] ?? 200);
const SLOTS = 8;
const spec = {
  command: `: {y}; began=$EPOCHREALTIME; sleep 1; echo '{"loss": {x}}' >> "$STUDYQ_METRICS"; echo $began $EPOCHREALTIME >> spans`,
  site: 'local',
  params: { x: { low: 0, high: 1 }, y: { low: 0, high: 1 } },
  objective: { minimize: 'loss' },
  search: { algorithm: 'tpe', trials, parallel: SLOTS },
};

await inScratch(spec, async (studyq) => {
  for (const verb of ['start', 'stop']) studyq('engine', verb);
  const whole = await seconds(() => studyq('enqueue', 'spec.json', '--wait'));
  const lines = readFileSync('spans', 'utf8').replaceAll(',', '.').trim().split('\n');
  const spans = lines.map((line) => line.split(' ').map(Number));
  const busy = spans.reduce((sum, [began, ended]) => sum + ended - began, 0) / SLOTS;
  const span = Math.max(...spans.flat()) - Math.min(...spans.flat());
  const percent = (of) => `${((100 * busy) / of).toFixed(1)}%`;
  console.log(`${percent(span)} busy from the first start to the last end, ${percent(whole)} with the engine's start`);
});

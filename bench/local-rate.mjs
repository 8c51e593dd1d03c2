// No-op trials on this machine beside xargs, from a cold engine. Usage: node bench/local-rate.mjs [TRIALS] [ROUNDS]
import { execSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { inScratch, median, seconds } from './support.mjs';

const [trials = 3000, rounds = 3] = process.argv.slice(2).map(Number);
const spec = { command: ['true', '{x}'], site: 'local', params: { x: { low: 1, high: trials, type: 'int' } } };

const ratios = [];
while (ratios.length < rounds) {
  await inScratch(spec, async (studyq) => {
    // The first start on a machine may have to fetch Redis.
    for (const verb of ['start', 'stop']) studyq('engine', verb);
    const bare = await seconds(() => execSync(`seq ${trials} | xargs -n1 -P${availableParallelism()} true`));
    const ours = await seconds(() => {
      studyq('enqueue', 'spec.json');
      studyq('wait', 'spec.json');
    });
    const { succeeded } = JSON.parse(studyq('status', 'spec.json', '--json')).counts;
    if (succeeded !== trials) throw new Error(`Only ${succeeded} trials succeeded.`);
    console.log(`xargs ${Math.round(trials / bare)}/s  studyq ${Math.round(trials / ours)}/s`);
    ratios.push(bare / ours);
  });
}
console.log(`${median(ratios).toFixed(2)}x the rate`);

// Runs seeds of the deterministic simulation: many in ranges, or one with its trace.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { buildSimulation, describeFailure, runSeeds } from '../test/simulation/harness.mjs';
import { MUTATIONS } from '../test/simulation/mutations.mjs';

const SEEDS_PER_RANGE = 5000;

function whole(text) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const { from, seeds, seed, without } = new Command('npm run simulate --')
  .option('--from <seed>', 'the first seed, to carry on an earlier run', whole, 0)
  .option('--seeds <count>', 'how many to run', whole, 1000)
  .option('--seed <seed>', 'replay one seed, and print every step', whole)
  .addOption(new Option('--without <safeguard>', 'take a safeguard out first').choices(Object.keys(MUTATIONS)))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const folder = mkdtempSync(join(tmpdir(), 'studyq-simulation-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
process.on('SIGINT', () => process.exit(130));
const bundle = join(folder, 'simulation.cjs');
await buildSimulation(bundle, without);

const [start, end] = seed === undefined ? [from, from + seeds] : [seed, seed + 1];
const totals = {};
for (let first = start; first < end; first += SEEDS_PER_RANGE) {
  const count = Math.min(SEEDS_PER_RANGE, end - first);
  const { failures, effects, cpuSeconds, tally, trace } = await runSeeds(bundle, { first, count, trace: seed >= 0 });
  for (const line of [...trace, ...failures.map((failure) => describeFailure(failure, without))]) console.log(line);
  const cost = `${effects} effects, ${cpuSeconds.toFixed(1)} s of CPU`;
  console.log(`seeds ${first} to ${first + count - 1}: ${failures.length} failed; ${cost}`);
  for (const [what, times] of Object.entries(tally)) totals[what] = (totals[what] ?? 0) + times;
  if (failures.length > 0) process.exitCode = 1;
}
for (const what of Object.keys(totals).sort()) console.log(`${String(totals[what]).padStart(10)}  ${what}`);

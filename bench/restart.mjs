// How soon submitting resumes after kill -9, with 10,000 trials on record and 1,000 in flight, of which 250 have ended
// meanwhile. The baseline is a first study's first submission. Usage: node bench/restart.mjs [TRIALS_ON_RECORD]
import { standInSlurm, until } from './stand-in-slurm.mjs';
import { inScratch } from './support.mjs';

const onRecord = Number(process.argv[2] ?? 10_000);
const IN_FLIGHT = 1000;
const spec = { command: ['true', '{x}'], site: 'slurm', params: { x: { low: 1, high: onRecord + 5000, type: 'int' } } };

await inScratch(spec, async (studyq) => {
  const slurm = standInSlurm(0, { max_jobs: IN_FLIGHT, max_array: 250 });
  const json = (...args) => JSON.parse(studyq(...args, '--json'));
  const secondsToSubmit = async (command) => {
    const [before, start] = [slurm.calls().length, Date.now()];
    command();
    await until(() => slurm.calls().length > before);
    return (slurm.calls()[before] - start) / 1000;
  };
  const fresh = await secondsToSubmit(() => studyq('enqueue', 'spec.json'));
  console.log(`a new study and engine  ${fresh.toFixed(2)} s`);
  while ((await slurm.endOldest('studies/spec')) < onRecord);

  for (let round = 1; round <= 5; round++) {
    await until(() => slurm.inFlight() === IN_FLIGHT);
    const { counts } = json('status', 'spec');
    for (const { pid } of json('engine', 'status').processes) process.kill(pid, 'SIGKILL');
    await slurm.endOldest('studies/spec');
    const resumed = await secondsToSubmit(() => studyq('status', 'spec'));
    const load = `${counts.succeeded} on record, ${counts.queued} in flight`;
    console.log(`restart ${round}               ${resumed.toFixed(2)} s  ${(resumed / fresh).toFixed(2)}x  (${load})`);
  }
});

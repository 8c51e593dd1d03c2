// Enqueueing a million-point grid and asking for its status, beside a 100-point grid. Usage: node bench/scale/grid.mjs
import { writeFileSync } from 'node:fs';
import { inScratch, median, seconds } from '../support.mjs';
import { compare, gridSpec, show } from './support.mjs';

const RUNS = 9;
const large = gridSpec(100, { command: ': {flags}; exec sleep 600' });

await inScratch(large, async (studyq) => {
  writeFileSync('small.json', JSON.stringify({ ...large, params: { x: large.params.x } }));
  studyq('engine', 'start');
  const times = { 'small.json': [], 'spec.json': [] };
  for (let run = 0; run < RUNS; run++) {
    for (const [file, all] of Object.entries(times)) {
      all.push(await seconds(() => [studyq('enqueue', file, 'name=grid'), studyq('status', 'grid')]));
      studyq('cancel', 'grid');
      try {
        studyq('wait', 'grid');
      } catch (error) {
        // That is its answer for a cancelled study.
        if (error.status !== 1) throw error;
      }
      studyq('delete', 'grid', '--yes');
    }
  }
  const [small, million] = Object.values(times).map((all) => 1000 * median(all));
  show('enqueue and status, 1,000,000 points beside 100', compare(million, small));
});

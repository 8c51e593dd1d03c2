// What the automatic report adds to the end of a study, and what a report of a large one costs beside its export.
// Usage: node bench/report.mjs [trials of the large study]
import { statSync, writeFileSync } from 'node:fs';
import { compare, gridSpec, medianMs, show, withFinishedTrials } from './scale/support.mjs';
import { inScratch, median, seconds } from './support.mjs';

const LARGE = Number(process.argv[2] ?? 100_000);
const ROUNDS = 5;
const command = 'echo \'{"loss": {x}}\' >> "$STUDYQ_METRICS"';

await inScratch({}, async (studyq) => {
  for (const trials of [10, 1000]) {
    const [reports, studies] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const name = `s${trials}-${round}`;
      const params = { x: { low: 1, high: trials, type: 'int' } };
      writeFileSync(
        'spec.json',
        JSON.stringify({ name, command, params, objective: { minimize: 'loss' }, site: 'local' }),
      );
      studies.push(1000 * (await seconds(() => studyq('enqueue', 'spec.json', '--wait'))));
      const writtenAt = (file) => statSync(`studies/${name}/${file}`).mtimeMs;
      reports.push(writtenAt('report.html') - writtenAt('results.csv'));
    }
    show(`the automatic report of ${trials} trials, and their study`, compare(median(reports), median(studies)));
  }
  studyq('engine', 'stop');
  writeFileSync('large.json', JSON.stringify(gridSpec(100)));
  await withFinishedTrials('large.json', LARGE);
  studyq('pause', 'large');
  const write = (command, file) => () => studyq(command, 'studies/large', '--output', file);
  const [html, pdf, csv] = medianMs(LARGE > 100_000 ? 1 : 3, [
    write('report', 'r.html'),
    write('report', 'r.pdf'),
    write('export', 'r.csv'),
  ]);
  show(`HTML of ${LARGE} trials (${statSync('r.html').size} bytes), beside export`, compare(html, csv));
  show(`PDF of ${LARGE} trials, beside export`, compare(pdf, csv));
});

// Runs studies through `createOptimizer` and adds them to a results file, skipping those that it already holds.
//
//   node bench/search/run.mjs PROBLEMS_MODULE RESULTS [--algorithms auto,tpe] [--seeds 10] [--trials N] [--only PATTERN]
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { runStudy } from './study.mjs';

const text = (fallback) => ({ type: 'string', default: fallback });
const { values, positionals } = parseArgs({
  options: { algorithms: text('auto,tpe'), seeds: text('10'), trials: text(''), only: text('') },
  allowPositionals: true,
});
const [module, file] = positionals;
if (!file) throw new Error('Give a problems module and a results file.');

const { problems } = await import(pathToFileURL(module).href);
const results = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : { problems: {} };
for (let seed = 0; seed < Number(values.seeds); seed++) {
  for (const problem of problems.filter(({ name }) => name.match(values.only))) {
    const { runs } = (results.problems[problem.name] ??= { optimum: problem.optimum, runs: {} });
    for (const algorithm of values.algorithms.split(',')) {
      if ((runs[algorithm] ??= []).some((run) => run.seed === seed)) continue;
      runs[algorithm].push(await runStudy(problem, algorithm, seed, Number(values.trials) || undefined));
    }
  }
  writeFileSync(file, JSON.stringify(results));
}

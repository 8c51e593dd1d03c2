// Prints the regrets of run.mjs beside those of optuna_reference.py, and plots them if a file is named.
//
//   node bench/search/report.mjs RESULTS OPTUNA_RESULTS [PLOT.svg]
import { readFileSync, writeFileSync } from 'node:fs';
import { plot } from './plot.mjs';

const [oursFile, theirsFile, plotFile] = process.argv.slice(2);
const [ours, theirs] = [oursFile, theirsFile].map((file) => JSON.parse(readFileSync(file, 'utf8')).problems);
const names = Object.keys(ours).filter((name) => name in theirs);

const runsOf = (results, sampler) => (name) => results[name].runs[sampler] ?? [];
const random = { label: 'random', runs: runsOf(theirs, 'random') };
const auto = { label: 'auto', runs: runsOf(ours, 'auto') };
const isRun = ({ runs }) => names.every((name) => runs(name).length > 0);
const studyq = [auto, { label: 'tpe', runs: runsOf(ours, 'tpe') }].filter(isRun);
const optuna = [
  { label: 'Optuna TPE', runs: runsOf(theirs, 'tpe') },
  { label: 'Optuna GP', runs: runsOf(theirs, 'gp') },
].filter(isRun);

const checkpointsOf = ({ runs }) => Object.keys(runs(names[0])[0].best).map(Number);
const budget = Math.max(...checkpointsOf(auto));
const reported = [budget / 4, budget / 2, budget];

function regret({ runs }, name, trials) {
  const sorted = runs(name)
    .map(({ best }) => Math.max(0, (best[trials] ?? Infinity) - ours[name].optimum))
    .sort((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
}

/** The geometric mean over the problems. The floor keeps digits that nobody needs from deciding it. */
function ratio(series, trials, peer, peerTrials = trials) {
  const logs = names.map((name) => {
    const floor = 0.01 * regret(random, name, peerTrials);
    return Math.log((regret(series, name, trials) + floor) / (regret(peer, name, peerTrials) + floor));
  });
  return Math.exp(logs.reduce((total, log) => total + log) / logs.length);
}

function table(head, rows) {
  console.log([head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |\n`).join(''));
}

const all = [...studyq, ...optuna, random];
const short = (value) => (value > 0 && value < 1e-3 ? value.toExponential(0) : String(Number(value.toPrecision(2))));
table(
  [`regret after ${reported.join(' / ')}`, ...all.map(({ label }) => label)],
  names.map((name) => [
    name,
    ...all.map((series) => reported.map((at) => short(regret(series, name, at))).join(' / ')),
  ]),
);
table(
  ['ratio', ...reported],
  studyq.flatMap((series) =>
    optuna.map((peer) => [
      `${series.label} to ${peer.label}`,
      ...reported.map((at) => ratio(series, at, peer).toFixed(2)),
    ]),
  ),
);
for (const at of reported) {
  const worse = names.filter((name) => regret(auto, name, at) > regret(random, name, at));
  console.log(`auto is worse than random after ${at} on: ${worse.join(', ') || 'none'}`);
}
console.log(
  `Seeds: ${all.map(({ label, runs }) => `${label} ${Math.min(...names.map((name) => runs(name).length))}`).join(', ')}`,
);

if (plotFile) {
  const lines = all.map((series) => ({
    label: series.label,
    points: checkpointsOf(series)
      .filter((trials) => trials >= budget / 10)
      .map((trials) => [trials, ratio(series, trials, random, budget)]),
  }));
  const title = `Median regret relative to ${budget} random trials, geometric mean of ${names.length} problems`;
  writeFileSync(plotFile, plot(title, lines));
}

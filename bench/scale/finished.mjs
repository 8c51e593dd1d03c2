// The time for each trial, and for `status`, with 100,000 finished trials beside 10,000.
// Usage: node bench/scale/finished.mjs [--real]. Without --real, only the trials that are timed are run.
import { writeFileSync } from 'node:fs';
import { inScratch, median } from '../support.mjs';
import {
  compare,
  cpuSecondsOf,
  enginePids,
  gridSpec,
  json,
  medianMs,
  show,
  untilStatus,
  withFinishedTrials,
} from './support.mjs';

const TIMED = Number(process.env.TIMED ?? 5000);
const ROUNDS = 3;
const SIZES = { small: 10_000, large: 100_000 };

/** Lets a study run until it has so many results, and pauses it again. */
async function runUntil(studyq, name, count) {
  studyq('resume', name);
  await untilStatus(studyq, name, ({ counts }) => counts.succeeded >= count);
  studyq('pause', name);
  await untilStatus(studyq, name, ({ counts }) => counts.running + counts.queued === 0, 100);
}

/** From the middle of a run, so that neither starting nor pausing counts. */
async function pace(studyq, name) {
  const done = () => json(studyq, 'status', name).counts.succeeded;
  const look = () => ({ done: done(), at: performance.now(), cpu: 1000 * cpuSecondsOf(pids) });
  const before = done();
  studyq('resume', name);
  await untilStatus(studyq, name, ({ counts }) => counts.succeeded > before);
  const pids = enginePids(studyq);
  const first = look();
  await untilStatus(studyq, name, ({ counts }) => counts.succeeded >= first.done + TIMED);
  const last = look();
  const [status, node] = medianMs(9, [() => studyq('status', name), () => studyq('--version')]);
  await runUntil(studyq, name, 0);
  const trials = last.done - first.done;
  return { ms: (last.at - first.at) / trials, cpuMs: (last.cpu - first.cpu) / trials, status: status / node };
}

await inScratch({}, async (studyq) => {
  for (const [name, size] of Object.entries(SIZES)) {
    writeFileSync(`${name}.json`, JSON.stringify(gridSpec(100)));
    if (process.argv.includes('--real')) studyq('enqueue', `${name}.json`);
    else await withFinishedTrials(`${name}.json`, size);
    await runUntil(studyq, name, size);
  }
  const [smallMs, largeMs] = medianMs(
    30,
    Object.keys(SIZES).map((name) => () => studyq('status', name)),
  );
  const paces = { small: [], large: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, all] of Object.entries(paces)) all.push(await pace(studyq, name));
  }
  const both = (figure) => [paces.large, paces.small].map((all) => median(all.map((one) => one[figure])));
  show('time for each trial, 100,000 finished beside 10,000', compare(...both('ms'), 'ms', 2));
  show("the engine's processor time for each", compare(...both('cpuMs'), 'ms', 2));
  show('status, paused', compare(largeMs, smallMs));
  show('status, running', compare(...both('status'), 'times --version', 2));
});

// Plays a person who looks in on each node in turn, and does the two things that studyq leaves to one.
import { setTimeout as sleep } from 'node:timers/promises';
import { tally } from './audit.js';

const STUCK_MS = 180_000;

/**
 * A controller that was killed gives out ids again, and its nodes then cancel the new jobs. To studyq that is a
 * person's `scancel`, which it respects. A trial that was cancelled in any other way is left, and counts as lost.
 */
async function cancelledBySlurm(centre, node, directory) {
  const { ok, stdout } = await centre.studyq(node, 'trials', directory, '--state', 'cancelled', '--json');
  const isSlurms = (attempt) => attempt?.cause?.includes('from outside') && !centre.wasCancelledByUs(attempt);
  return (ok ? JSON.parse(stdout) : []).filter(({ attempts }) => isSlurms(attempts.at(-1))).map(({ trial }) => trial);
}

/** Returns what had to be done, once all studies have finished or nothing has moved for long. */
export async function lookAfter(centre, onProgress, signal) {
  const chores = {};
  let last = { counts: '', at: Date.now() };
  for (let turn = 0; Date.now() - last.at < STUCK_MS && !signal.aborted; turn++) {
    await sleep(1500);
    if (turn % 3 === 2) await Promise.all([centre.restoreNodes(), centre.clearGhosts()]);
    const node = centre.nodes[turn % centre.nodes.length];
    const { ok, stdout } = await centre.studyq(node, 'list', '--json');
    if (!ok) continue;
    const studies = JSON.parse(stdout);
    let isOver = studies.every(({ state }) => state === 'finished');
    for (const { directory, state, reason, counts } of studies) {
      if (state === 'paused' && (await centre.studyq(node, 'resume', directory)).ok) {
        tally(
          chores,
          `resume, since ${reason
            .replace(/ under \S+/, '')
            .replaceAll('\n', ' ')
            .slice(0, 70)}`,
        );
      }
      const trials = counts.cancelled > 0 ? await cancelledBySlurm(centre, node, directory) : [];
      if (trials.length === 0) continue;
      isOver = false;
      const retried = await centre.studyq(node, 'retry', directory, ...trials.map(String));
      if (retried.ok) tally(chores, 'retry a trial that Slurm itself cancelled', trials.length);
    }
    if (isOver) break;
    const counts = studies.map(({ study, counts: { succeeded } }) => `${study} ${succeeded}`).join(', ');
    if (counts !== last.counts) last = { counts, at: Date.now() };
    if (turn % 10 === 9) onProgress(counts);
  }
  return chores;
}

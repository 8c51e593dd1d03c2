// Looks in on each node in turn, and mends the cluster as its administrator would. It gives studyq no order.
import { setTimeout as sleep } from 'node:timers/promises';

const STUCK_MS = 180_000;

/** Returns how many studies have not finished, once all have or nothing has moved for long. */
export async function lookOn(centre, onProgress, signal) {
  let unfinished = Infinity;
  let last = { counts: '', at: Date.now() };
  for (let turn = 0; unfinished > 0 && Date.now() - last.at < STUCK_MS && !signal.aborted; turn++) {
    await sleep(1500);
    if (turn % 3 === 2) await Promise.all([centre.restoreNodes(), centre.clearGhosts()]);
    const { ok, stdout } = await centre.studyq(centre.nodes[turn % centre.nodes.length], 'list', '--json');
    if (!ok) continue;
    const studies = JSON.parse(stdout);
    unfinished = studies.filter(({ state }) => state !== 'finished').length;
    const counts = studies.map(({ study, counts: { succeeded } }) => `${study} ${succeeded}`).join(', ');
    if (counts !== last.counts) last = { counts, at: Date.now() };
    if (turn % 10 === 9) onProgress(counts);
  }
  return unfinished;
}

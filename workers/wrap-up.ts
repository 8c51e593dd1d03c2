import { mkdir } from 'node:fs/promises';
import pMap from 'p-map';
import { workingDirectory } from '../src/clients/cluster-utils/places.ts';
import { publishForClusterUtils } from '../src/clients/cluster-utils/publish.ts';
import { readEnvironment } from '../src/directory/environment-file.ts';
import { History } from '../src/directory/history.ts';
import type { Ledger } from '../src/directory/ledger.ts';
import { writeResults } from '../src/results/csv.ts';
import { continuesCheckpoints } from '../src/search/algorithms.ts';
import { type Plan, repeatsOf } from '../src/study/plan.ts';
import { isSettled, type Trial } from '../src/study/trial.ts';
import { FILE_CONCURRENCY, listDirectory, removeWhatCanBe } from '../src/system/files.ts';
import { run, wordsOf } from '../src/system/run.ts';
import { shellArguments } from '../src/template/command.ts';
import type { Context } from './context.ts';

const NOTIFY_MS = 60_000;

/** A checkpoint may yet be continued, and a place on a Pareto front or among repeats may yet improve. */
function losersAreKnown(plan: Plan): boolean {
  return !continuesCheckpoints(plan.search) && repeatsOf(plan) === 1 && plan.objective.goals.length < 2;
}

/** Until the study ends, only successes that can no longer be among the best go: a failed trial may be retried. */
async function clearWorkingFiles(history: History, isFinal: boolean): Promise<void> {
  const { layout, state } = history.ledger;
  const { keep, after, client } = state.plan;
  if (keep === undefined || !(isFinal || losersAreKnown(state.plan))) return;
  const successes = history.ranked();
  const isEmpty = async ({ trial }: Trial): Promise<boolean> => (await listDirectory(layout.work(trial))).length === 0;
  // After a retry, the best may include trials that were cleared long ago; some files must still be kept.
  const kept = new Set<Trial>();
  for (const trial of successes) {
    if (kept.size >= (!isFinal && after ? Math.max(1, keep) : keep)) break;
    if (!(await isEmpty(trial))) kept.add(trial);
  }
  const losers = (isFinal ? history.trials() : successes).filter((trial) => isSettled(trial.state) && !kept.has(trial));
  const clear = async (loser: Trial): Promise<void> => {
    const { trial } = loser;
    if (await isEmpty(loser)) return;
    await history.ledger.refresh();
    if (state.live.has(trial)) return;
    const folder = client?.name === 'cluster_utils' ? workingDirectory(layout, trial) : layout.work(trial);
    await removeWhatCanBe(folder);
    await mkdir(folder, { recursive: true });
  };
  await pMap(losers, clear, FILE_CONCURRENCY);
}

/** Rewrites the tables and applies `keep`. */
export async function publishResults(ledger: Ledger, isFinal: boolean): Promise<void> {
  const history = await History.open(ledger.layout.root);
  await writeResults(history);
  const { plan } = history.ledger.state;
  if (plan.client?.name === 'cluster_utils') {
    const forAfter = plan.after && history.ranked()[0];
    const isNeeded = (trial: Trial): boolean => !losersAreKnown(plan) || trial === forAfter;
    await publishForClusterUtils(history, plan.client, { isFinal, isNeeded });
  }
  await clearWorkingFiles(history, isFinal);
}

/** Runs the `notify` command for the oldest alert. After a crash it runs again, rather than not at all. */
export async function sendAlert({ store, log }: Context, ledger: Ledger): Promise<void> {
  const { identity, layout } = ledger;
  await store.exclusively(`alert:${ledger.key}`, NOTIFY_MS + 5000, async () => {
    await ledger.refresh();
    const { alerts, plan } = ledger.state;
    const [alert] = alerts;
    if (!alert) return;
    const variables = {
      ...(await readEnvironment(layout.environment)),
      STUDYQ_STUDY: identity.name,
      STUDYQ_STUDY_DIR: layout.root,
      STUDYQ_STATE: alert.status,
      STUDYQ_REASON: alert.reason ?? '',
    };
    const { notify = [] } = plan;
    const argv = typeof notify === 'string' ? shellArguments(notify) : notify;
    const input = `Study ${identity.name}: ${alert.status}${alert.reason ? ` (${alert.reason})` : ''}\n${layout.root}\n`;
    const reply = await run(argv, { variables, cwd: plan.base, input, timeoutMs: NOTIFY_MS });
    const failure = reply.exitCode === 0 ? undefined : wordsOf(reply);
    if (failure) log.warn({ study: identity.name }, 'the notify command failed');
    await ledger.commit('optimizer', (state) => (state.alerts[0] === alert ? [{ type: 'alerted', failure }] : []));
  });
}

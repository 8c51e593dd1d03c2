import { Mutex } from 'async-mutex';
import type { Job } from 'bullmq';
import type { Ledger } from '../src/directory/ledger.ts';
import { StudyFlow } from '../src/queue/flow.ts';
import type { JobData } from '../src/queue/queues.ts';
import { publishReports, reportIteration } from '../src/report/automatic.ts';
import { SampledSnapshot } from '../src/report/sampled-snapshot.ts';
import { callsWanted } from '../src/study/admission.ts';
import type { StudyEvent } from '../src/study/events.ts';
import { closingReason, dueEvents, stageIsDone, stagesAfter } from '../src/study/progress.ts';
import { SiteUsage } from '../src/study/site-usage.ts';
import { needsEngine, type Stage, type StudyState } from '../src/study/state.ts';
import { remove } from '../src/system/files.ts';
import type { Context, RoleWorker } from './context.ts';
import type { Emptied } from './keep.ts';
import { leaderIsActive, releaseFollowers, releaseIfFree } from './leaders.ts';
import { Suggestions } from './suggestions.ts';
import { publishResults, sendAlert } from './wrap-up.ts';

const BY = 'optimizer';
/** How often a quiet study gets a pass anyway, which finds a flow that Redis has lost. */
const QUIET_PASS_MS = 15_000;
const STALLED_FLOW_MS = 60_000;
const RESULTS_EVERY_MS = 5000;

/** What the optimizer remembers of a study between passes. */
interface Tending {
  turn: Mutex;
  passedAt: number;
  movingSince: number | undefined;
  results: { version: string; dueAt: number; writing?: Promise<void>; emptied: Emptied };
}

/** Suggests trials, feeds them to the submitters, and runs the nodes of each study's flow. */
export class Optimizer implements RoleWorker {
  private readonly tending = new Map<string, Tending>();
  private readonly suggestions: Suggestions;
  private studies: Ledger[] = [];

  constructor(private readonly context: Context) {
    this.suggestions = new Suggestions(context);
  }

  async handle(job: Job<JobData>, token: string): Promise<'elsewhere' | void> {
    const { study = '', stage } = job.data;
    if (job.name === 'gate') return;
    const ledger = await this.context.catalog.find(study);
    if (!ledger) return stage && this.context.catalog.isHidden(study) ? 'elsewhere' : undefined;
    const { turn } = this.tend(study);
    if (!stage) return turn.runExclusive(() => this.optimizeOnce(ledger));
    try {
      await turn.runExclusive(() => this.runNode(ledger, job, stage, token));
    } finally {
      // A node that waits again does so by throwing.
      await this.context.queues.wake('optimize', { study });
    }
  }

  async tick(studies: Ledger[]): Promise<void> {
    this.studies = studies;
    const keys = studies.map(({ key }) => key);
    this.suggestions.keepOnly(keys);
    for (const key of this.tending.keys()) {
      if (keys.includes(key) || this.context.catalog.isHidden(key)) continue;
      this.tending.delete(key);
      await new StudyFlow(this.context.queues, key).leave();
    }
    for (const ledger of studies) {
      if (this.needsPass(ledger)) await this.context.queues.wake('optimize', { study: ledger.key });
    }
  }

  async optimizeOnce(ledger: Ledger): Promise<void> {
    const { state } = ledger;
    const tending = this.tend(ledger.key);
    const flow = new StudyFlow(this.context.queues, ledger.key);
    tending.passedAt = Date.now();
    await releaseIfFree(this.context, ledger);
    const due = await ledger.commit(BY, (latest) => dueEvents(latest, Date.now()));
    if (due.some(({ type }) => type === 'halted')) await this.context.queues.wake('collect', { study: ledger.key });
    await this.suggestions.refill(ledger);
    const isIdle = !needsEngine(state);
    const flowIs = await flow.steer(isIdle ? undefined : state, stageIsDone(state, Date.now()));
    const calls = flowIs === 'holding' ? this.callsWanted(ledger) : 0;
    if (calls > 0 && state.stage !== 'closed') await flow.addSubmitChildren(state.stage, calls);
    tending.movingSince = flowIs === 'moving' ? (tending.movingSince ?? Date.now()) : undefined;
    if (Date.now() - (tending.movingSince ?? Infinity) > STALLED_FLOW_MS) {
      tending.movingSince = undefined;
      await flow.discard();
    }
    if (state.status === 'paused' && (isIdle || state.alerts.length > 0)) {
      await tending.results.writing;
      await this.refreshResults(ledger);
    } else if (this.resultsAreDue(ledger)) {
      // A large table takes a while, in which trials must keep coming.
      tending.results.writing = this.refreshResults(ledger);
    }
    while (state.alerts.length > 0) await sendAlert(this.context, ledger);
    if (isIdle) await this.context.catalog.retire(ledger);
  }

  /** A node runs when its children are done. It moves the study on if its stage is, and else waits behind a gate. */
  private async runNode(ledger: Ledger, job: Job<JobData>, stage: Stage, token: string): Promise<void> {
    const flow = new StudyFlow(this.context.queues, ledger.key);
    const isReady = (state: StudyState): boolean => state.stage === stage && stageIsDone(state, Date.now());
    await flow.waitForChildren(job, stage, token, false);
    if (stage === 'finish') await this.tend(ledger.key).results.writing;
    const { version } = ledger;
    if (stage === 'finish' && isReady(ledger.state)) {
      const snapshot = new SampledSnapshot(ledger);
      await publishResults(ledger, true, { snapshot });
      await publishReports(ledger, snapshot, this.context.log);
    }
    const [event] = await ledger.commit(BY, (state): StudyEvent[] => {
      const [next] = stagesAfter(stage, state.plan);
      // The table that was just written must be the last word.
      if (!isReady(state) || (!next && ledger.version !== version)) return [];
      return [next ? { type: 'advanced', stage: next } : { type: 'closed', reason: closingReason(state) }];
    });
    if (event?.type === 'closed') {
      this.context.log.info({ study: ledger.identity.name, state: ledger.state.status }, 'a study ended');
      await remove(ledger.layout.reserve);
      await releaseFollowers(ledger, this.studies);
    }
    // A flow that is out of step with its study runs through, and a new one is added.
    if (ledger.state.stage === stage) await flow.waitForChildren(job, stage, token, true);
  }

  private callsWanted({ key, state }: Ledger): number {
    const others = this.studies.filter((other) => other.key !== key).map((other) => other.state);
    return callsWanted(state, new SiteUsage(state.plan.site.key, [state, ...others]), Date.now());
  }

  private needsPass(ledger: Ledger): boolean {
    const { state } = ledger;
    const now = Date.now();
    const { passedAt, movingSince } = this.tend(ledger.key);
    const isBlocked = state.startedAt === undefined && !leaderIsActive(this.context, ledger) && now - passedAt > 2000;
    const hasChores =
      state.alerts.length > 0 || !needsEngine(state) || this.resultsAreDue(ledger) || movingSince !== undefined;
    if (now - passedAt > QUIET_PASS_MS || isBlocked || hasChores) return true;
    return (
      dueEvents(state, now).length > 0 ||
      this.suggestions.areDue(ledger) ||
      stageIsDone(state, now) ||
      this.callsWanted(ledger) > 0
    );
  }

  private resultsAreDue({ key, version, state }: Ledger): boolean {
    const { results } = this.tend(key);
    return state.stage !== 'closed' && state.issued > 0 && results.version !== version && Date.now() >= results.dueAt;
  }

  /** The larger the study, the more rarely: writing the table takes at most a thirtieth of the time. */
  private async refreshResults(ledger: Ledger): Promise<void> {
    const { results } = this.tend(ledger.key);
    const startedAt = Date.now();
    results.version = ledger.version;
    results.dueAt = Infinity;
    reportIteration(ledger, this.context.log);
    await publishResults(ledger, false, results).catch((error: unknown) => this.context.onTrouble(error, ledger.key));
    results.dueAt = Date.now() + Math.max(RESULTS_EVERY_MS, 30 * (Date.now() - startedAt));
  }

  private tend(key: string): Tending {
    const results = { version: '', dueAt: Date.now() + RESULTS_EVERY_MS, emptied: [] };
    const tending = this.tending.get(key) ?? { turn: new Mutex(), passedAt: 0, movingSince: undefined, results };
    this.tending.set(key, tending);
    return tending;
  }
}

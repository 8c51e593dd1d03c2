import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Mutex } from 'async-mutex';
import { Ledger } from '../src/directory/ledger.ts';
import { toAxes } from '../src/search/axis.ts';
import { nextGridPoints } from '../src/search/grid.ts';
import { traitsOf } from '../src/search/algorithms.ts';
import type { PointRecord as Observation } from '../src/search/searcher.ts';
import type { SuggestRequest } from './sampler-thread.ts';
import type { EventOf } from '../src/study/events.ts';
import { lossesOf, type Objective } from '../src/study/objective.ts';
import type { Plan } from '../src/study/plan.ts';
import type { Outcome, Trial } from '../src/study/trial.ts';
import type { Params } from '../src/values/params.ts';

const THREAD_IDLE_MS = 60_000;

/** Failures that the parameters may have caused. Trouble in the cluster says nothing about them. */
const TELLING: (Outcome | undefined)[] = ['failed', 'diverged', 'out_of_memory', 'timed_out'];

function observe(trial: Trial, objective: Objective): Observation {
  const { trial: number, params, state, metrics, attempts } = trial;
  if (state === 'succeeded') return { trial: number, params, result: { losses: lossesOf(objective, metrics) } };
  return { trial: number, params, result: TELLING.includes(attempts.at(-1)?.outcome) ? { losses: null } : 'silent' };
}

/** Random search needs the past only to avoid repeats, which a continuous range rules out by itself. */
function needsHistory({ search, space }: Plan): boolean {
  return traitsOf(search).learns || !toAxes(space).some((axis) => axis.size === Infinity && !axis.when);
}

interface Memory {
  ledger: Ledger;
  observations: Map<number, Observation>;
}

/** Makes suggestions, with the maths on a thread of its own so that polling and submitting never wait for it. */
export class Suggestions {
  private readonly memories = new Map<string, Memory>();
  private readonly turn = new Mutex();
  private thread: Worker | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  /** The next trials of a study, valid as long as its plan and its count of trials are those returned. */
  async next(study: Ledger, count: number): Promise<{ event: EventOf<'suggested'>; issued: number; plan: Plan }> {
    const isGrid = study.state.plan.search.algorithm === 'grid';
    const memory = !isGrid && needsHistory(study.state.plan) ? await this.recall(study) : undefined;
    const { plan, issued, cursor, earlierGrids, live } = (memory?.ledger ?? study).state;
    const { space, search } = plan;
    let next: { points: Params[]; cursor?: number };
    if (isGrid) {
      next = nextGridPoints({ space, cursor }, earlierGrids, count);
    } else {
      const history = [...(memory?.observations.values() ?? [])].filter(({ trial }) => !live.has(trial));
      const pending = memory
        ? [...live.values()]
            .filter(({ trial }) => trial >= 0)
            .map(({ trial, params }) => ({ trial, params, result: 'pending' as const }))
        : [];
      next = {
        points: await this.onThread({
          ...search,
          space,
          goals: plan.objective.goals.length,
          budget: plan.budget,
          records: [...history, ...pending],
          firstTrial: issued,
          count,
        }),
      };
    }
    return { event: { type: 'suggested', ...next, spent: next.points.length < count || undefined }, issued, plan };
  }

  keepOnly(keys: string[]): void {
    for (const key of this.memories.keys()) if (!keys.includes(key)) this.memories.delete(key);
  }

  /** A second reader of the journal, which hears of every trial that ever settled and keeps only what samplers use. */
  private async recall({ key, layout, state }: Ledger): Promise<Memory> {
    const observations = new Map<number, Observation>();
    const remember = (trial: Trial): void => void observations.set(trial.trial, observe(trial, state.plan.objective));
    const memory = this.memories.get(key) ?? { ledger: await Ledger.open(layout.root, remember), observations };
    this.memories.set(key, memory);
    await memory.ledger.refresh();
    return memory;
  }

  private onThread(request: SuggestRequest): Promise<Params[]> {
    return this.turn.runExclusive(async () => {
      clearTimeout(this.idleTimer);
      const thread = (this.thread ??= new Worker(new URL('sampler-thread.mjs', import.meta.url)));
      try {
        thread.postMessage(request);
        const [points] = (await once(thread, 'message')) as [Params[]];
        this.idleTimer = setTimeout(() => this.endThread(), THREAD_IDLE_MS);
        return points;
      } catch (error) {
        this.endThread();
        throw error;
      }
    });
  }

  private endThread(): void {
    void this.thread?.terminate();
    this.thread = undefined;
  }
}

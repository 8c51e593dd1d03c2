import type { Job } from 'bullmq';
import type { Ledger } from '../src/directory/ledger.ts';
import type { Logger } from '../src/engine/log.ts';
import { environmentFor } from '../src/engine/reach.ts';
import type { JobData, Queues } from '../src/queue/queues.ts';
import { connect } from '../src/schedulers/connection.ts';
import type { Connection } from '../src/schedulers/port.ts';
import type { Store } from '../src/store/store.ts';
import type { Site } from '../src/study/site.ts';
import type { Catalog } from './catalog.ts';

/** What the roles of one process share. */
export interface Context {
  catalog: Catalog;
  store: Store;
  queues: Queues;
  log: Logger;
  /** Deals with an error that concerns one study. It never throws. */
  onTrouble: (error: unknown, study?: string) => Promise<void>;
}

/** One of the three workers. */
export interface RoleWorker {
  /** Does one pass. `elsewhere` hands the job on to a host that can do it. */
  handle(job: Job<JobData>, token: string): Promise<'elsewhere' | void>;
  /** Derives the jobs that are needed from the studies, so that none is ever lost for long. */
  tick(studies: Ledger[]): Promise<void>;
}

/** A connection in the study's own environment; undefined if this host cannot reach the site. */
export async function reach({ log }: Context, ledger: Ledger, site: Site): Promise<Connection | undefined> {
  const variables = await environmentFor(ledger, site);
  return variables && connect(site, variables, (message) => log.info({ site: site.name }, message));
}

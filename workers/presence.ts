import type { Ledger } from '../src/directory/ledger.ts';
import { sitesInUse } from '../src/engine/coverage.ts';
import { environmentFor } from '../src/engine/reach.ts';
import { HEARTBEAT_MS, type Reaches, type Role, type Store, type Worker } from '../src/store/store.ts';
import { identify } from '../src/system/processes.ts';

/** Tells the others that this worker lives and what it can serve, from which they know where workers are missing. */
export class Presence {
  private reaches: Reaches = {};
  private lookedAt = 0;
  private sent = { at: 0, reaches: '' };
  private isAsking = false;

  constructor(
    private readonly roles: Role[],
    private readonly store: Store,
    private readonly onWorkers: (workers: Worker[]) => void,
  ) {}

  async note(studies: Ledger[], hidden: string[]): Promise<void> {
    const isStale = Date.now() - this.lookedAt >= HEARTBEAT_MS;
    if (isStale) this.lookedAt = Date.now();
    const reaches: Reaches = Object.fromEntries(hidden.map((key) => [key, null]));
    for (const ledger of studies) {
      const sites: Record<string, boolean> = (reaches[ledger.key] = {});
      for (const site of sitesInUse(ledger.state)) {
        const known = isStale ? undefined : this.reaches[ledger.key]?.[site.key];
        sites[site.key] = known ?? (await environmentFor(ledger, site).catch(() => undefined)) !== undefined;
      }
    }
    const isNews = JSON.stringify(reaches) !== JSON.stringify(this.reaches);
    this.reaches = reaches;
    if (isNews) await this.show();
  }

  /** Called on a timer of its own, so that a slow pass does not look like death. */
  async show(): Promise<void> {
    if (this.isAsking) return;
    this.isAsking = true;
    try {
      const reaches = JSON.stringify(this.reaches);
      if (reaches !== this.sent.reaches || Date.now() - this.sent.at >= HEARTBEAT_MS) {
        await this.store.heartbeat({ roles: this.roles, process: identify(), reaches: this.reaches });
        this.sent = { at: Date.now(), reaches };
      }
      const workers = await this.store.workers();
      // Redis may have lost the record.
      if (workers.some((worker) => worker.process.pid === process.pid)) this.onWorkers(workers);
      else this.sent.at = 0;
    } finally {
      this.isAsking = false;
    }
  }
}

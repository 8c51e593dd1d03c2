import { hostname } from 'node:os';
import { readIdentity, studyKey } from '../src/directory/identity.ts';
import { Layout } from '../src/directory/layout.ts';
import { Ledger } from '../src/directory/ledger.ts';
import { activeKeys, markActive, markIdle, MOUNTED_WITHIN_MS, orderMarks, readPointer } from '../src/engine/studies.ts';
import { hasCode } from '../src/errors.ts';
import type { Store } from '../src/store/store.ts';
import { needsEngine } from '../src/study/state.ts';
import { isOwnFile } from '../src/system/files.ts';
import { noteFilesystem } from '../src/system/quick-files.ts';

/** A command that has been giving an order for this long was killed. */
const ORDER_MS = 20_000;

/** The active studies, as one worker process sees them. */
export class Catalog {
  private readonly ledgers = new Map<string, Promise<Ledger>>();
  private readonly missingSince = new Map<string, number>();
  private readonly orders = new Map<string, { marks: string; since: number }>();
  private directories: Record<string, string> = {};
  /** Called when a study has been opened. */
  onArrival: (() => void) | undefined;

  constructor(
    private readonly store: Store,
    private readonly onTrouble: (error: unknown, study: string) => void,
    private readonly belonging: () => Promise<string[]> = activeKeys,
  ) {}

  /** The active studies that cannot be read from here. */
  get hidden(): string[] {
    return [...this.missingSince.keys()].filter((key) => this.isHidden(key));
  }

  /** The keys of all active studies. It also refills a Redis that has lost them. */
  async sync(): Promise<string[]> {
    this.directories = await this.store.studies();
    for (const key of await this.belonging()) {
      if (key in this.directories) continue;
      const pointer = await readPointer(key).catch((error: unknown) => this.onTrouble(error, key));
      if (!pointer) continue;
      await this.store.register(key, pointer.directory);
      this.directories[key] = pointer.directory;
    }
    for (const key of this.ledgers.keys()) if (!(key in this.directories)) this.ledgers.delete(key);
    return Object.keys(this.directories);
  }

  /** A study with its latest state; undefined if it is not active, or cannot be seen from here. */
  async find(key: string): Promise<Ledger | undefined> {
    if (!(key in this.directories)) this.directories = await this.store.studies();
    const directory = this.directories[key];
    if (directory === undefined) return undefined;
    try {
      const identity = await readIdentity(directory);
      if (!identity || studyKey(directory, identity) !== key) {
        return await this.noteMissing(key, identity !== undefined);
      }
      if (!this.ledgers.has(key) && !(await this.isOurs(key, directory))) return await this.noteMissing(key, false);
      const isNew = !this.ledgers.has(key);
      if (!this.ledgers.has(key)) await noteFilesystem(directory);
      const opening = this.ledgers.get(key) ?? Ledger.open(directory);
      this.ledgers.set(key, opening);
      const ledger = await opening;
      await ledger.refresh();
      ledger.refuseIfNewer();
      this.missingSince.delete(key);
      if (isNew) this.onArrival?.();
      return ledger.isAtHome ? ledger : await this.noteMissing(key, true);
    } catch (error) {
      this.ledgers.delete(key);
      // A worker of a newer version can read it.
      if (hasCode(error, 'newer_format')) this.missingSince.set(key, Date.now());
      throw error;
    }
  }

  /** Every active study that can be read; one that cannot must not stop the others. */
  async all(): Promise<Ledger[]> {
    const found = (await this.sync()).map((key) =>
      this.find(key).catch((error: unknown) => this.onTrouble(error, key)),
    );
    return (await Promise.all(found)).filter((ledger) => ledger !== undefined);
  }

  /** Whether an active study's directory is out of sight, so that some other host may have to serve it. */
  isHidden(key: string): boolean {
    return key in this.directories && this.missingSince.has(key);
  }

  hasActive(directory: string): boolean {
    return Object.values(this.directories).includes(directory);
  }

  /** Takes a study out of the engine. It looks again afterwards, since a command may have just given it work. */
  async retire(ledger: Ledger): Promise<void> {
    const marks = await orderMarks(ledger.key);
    if (this.orders.get(ledger.key)?.marks !== marks.join()) {
      this.orders.set(ledger.key, { marks: marks.join(), since: Date.now() });
    }
    if (marks.length > 0 && Date.now() - (this.orders.get(ledger.key)?.since ?? 0) < ORDER_MS) return;
    const lookAgain = async (): Promise<void> => {
      await ledger.refresh();
      if (needsEngine(ledger.state)) await markActive(ledger);
    };
    await markIdle(ledger.key, lookAgain, marks);
    // If it is active after all, the next `sync` brings it back.
    if (!needsEngine(ledger.state)) await this.unlist(ledger.key);
  }

  /** Serving a study runs its commands as this user, so Redis's word alone is not enough. */
  private async isOurs(key: string, directory: string): Promise<boolean> {
    return (await readPointer(key)) !== undefined || (await isOwnFile(new Layout(directory).identity));
  }

  private async drop(key: string): Promise<void> {
    await markIdle(key);
    await this.unlist(key);
  }

  private async unlist(key: string): Promise<void> {
    await this.store.unregister(key);
    delete this.directories[key];
    this.ledgers.delete(key);
    this.missingSince.delete(key);
    this.orders.delete(key);
  }

  private async noteMissing(key: string, isReplaced: boolean): Promise<undefined> {
    const since = this.missingSince.get(key) ?? Date.now();
    this.missingSince.set(key, since);
    this.ledgers.delete(key);
    const pointer = Date.now() - since > MOUNTED_WITHIN_MS ? await readPointer(key) : undefined;
    // The directory may be on another host's own disk, and then only that host can say that it is gone.
    const isGone = pointer && (pointer.host === hostname() || !(await activeKeys()).includes(key));
    if (isReplaced || isGone) await this.drop(key);
    return undefined;
  }
}

import { hostname } from 'node:os';
import { Mutex } from 'async-mutex';
import { required, StudyqError } from '../errors.ts';
import type { OnSettled } from '../study/apply-trial.ts';
import { applyRecord } from '../study/apply.ts';
import type { StudyEvent } from '../study/events.ts';
import type { StudyState } from '../study/state.ts';
import { readCheckpoint, writeCheckpoint } from './checkpoint.ts';
import { isNewerRelease } from './format.ts';
import { type Identity, readIdentity, studyKey } from './identity.ts';
import { Journal, JOURNAL_START, type JournalRecord, type Position, positionAfter } from './journal.ts';
import { Layout } from './layout.ts';

/** A reader that starts from the checkpoint has about this many events to go, counting each file as ten. */
const EVENTS_PER_CHECKPOINT = 1000;

/** A study's state, kept in step with its journal. Every change to a study goes through `commit`. */
export class Ledger {
  readonly key: string;
  private readonly journal: Journal;
  private readonly turn = new Mutex();
  private position: Position = JOURNAL_START;
  private current: StudyState | undefined;
  private sinceCheckpoint = 0;

  private constructor(
    readonly layout: Layout,
    readonly identity: Identity,
    private readonly onSettled?: OnSettled,
  ) {
    this.key = studyKey(layout.root, identity);
    this.journal = new Journal(layout.journal);
  }

  /** With `onSettled`, the whole journal is read, so that it hears of every trial. */
  static async open(directory: string, onSettled?: OnSettled): Promise<Ledger> {
    const identity = await readIdentity(directory);
    if (!identity) throw new StudyqError('not_found', `${directory} holds no study.`);
    const ledger = new Ledger(new Layout(directory), identity, onSettled);
    const checkpoint = onSettled ? undefined : await readCheckpoint(ledger.layout.checkpoint);
    ledger.position = checkpoint?.position ?? JOURNAL_START;
    ledger.current = checkpoint?.state;
    await ledger.refresh();
    if (!ledger.current) {
      throw new StudyqError('damaged', `${ledger.layout.journal} is empty.`, 'Restore it from a backup.');
    }
    return ledger;
  }

  /** Changes in place whenever the ledger reads on. */
  get state(): StudyState {
    return required(this.current, 'the state of a study');
  }

  /** Differs whenever the state does. */
  get version(): string {
    return `${this.position.segment}.${this.position.index}`;
  }

  /** False for a copy, or a directory that was moved: its jobs write to the old place. */
  get isAtHome(): boolean {
    return this.state.plan.directory === this.layout.root;
  }

  /** An older studyq would pass over what it does not know of a plan, so it may read such a study but not change it. */
  refuseIfNewer(): void {
    const { plannedWith = '' } = this.state;
    if (!isNewerRelease(plannedWith, STUDYQ_VERSION)) return;
    const message = `${this.layout.root} was enqueued with studyq ${plannedWith}, and this is ${STUDYQ_VERSION}.`;
    throw new StudyqError('newer_format', message, 'Upgrade studyq to carry on with it.');
  }

  /** A journal that has lost a record reads as if it ended there, and the next record would give it a false past. */
  async refuseGaps(): Promise<void> {
    for (let seen = ''; seen !== this.version; await this.refresh()) {
      seen = this.version;
      if (!(await this.journal.fileAfter(this.position))) return;
    }
    const { segment, index } = this.position;
    const message = `${this.layout.journal} lacks record ${index} of segment ${segment}, though it has later ones.`;
    throw new StudyqError('damaged', message, 'Restore the missing files from a backup.');
  }

  saveCheckpoint(): Promise<void> {
    return writeCheckpoint(this.layout.checkpoint, { position: this.position, state: this.state });
  }

  refresh(): Promise<void> {
    return this.turn.runExclusive(() => this.readOn());
  }

  /**
   * Stores the events that `decide` derives from the latest state, and returns them. If another writer gets in
   * first, `decide` is asked again, so it must have no effects.
   */
  commit(by: string, decide: (state: StudyState) => StudyEvent[]): Promise<StudyEvent[]> {
    return this.turn.runExclusive(async () => {
      for (;;) {
        await this.readOn();
        this.refuseIfNewer();
        const events = decide(this.state);
        if (events.length === 0) return events;
        if ((await readIdentity(this.layout.root))?.uid !== this.identity.uid) {
          throw new StudyqError('not_found', `The study in ${this.layout.root} has been deleted.`);
        }
        const { position } = this;
        const record = await this.journal.append(position, { at: Date.now(), by: signature(by), events });
        if (!record) continue;
        this.apply(record);
        await this.tidy(position, record);
        return events;
      }
    });
  }

  private async readOn(): Promise<void> {
    for (;;) {
      const records = await this.journal.readSegment(this.position);
      for (const record of records) this.apply(record);
      if (!records.at(-1)?.last) return;
    }
  }

  private apply(record: JournalRecord): void {
    this.current = applyRecord(this.current, record, this.onSettled);
    if (record.studyq) this.current.plannedWith = record.studyq;
    this.position = positionAfter(this.position, record);
    this.sinceCheckpoint += record.events.length + 10;
  }

  /** Both steps only save later work, so neither may fail a commit that has taken effect. */
  private async tidy({ segment }: Position, { last }: JournalRecord): Promise<void> {
    if (last) await Promise.allSettled([this.journal.pack(segment)]);
    if (last || this.sinceCheckpoint >= EVENTS_PER_CHECKPOINT) {
      this.sinceCheckpoint = 0;
      await Promise.allSettled([this.saveCheckpoint()]);
    }
  }
}

export function signature(role: string): string {
  return `${role} ${process.pid}@${hostname()}`;
}

import { hostname } from 'node:os';
import { Mutex } from 'async-mutex';
import { type ErrorCode, required, StudyqError } from '../errors.ts';
import type { OnSettled } from '../study/apply-trial.ts';
import { applyRecord } from '../study/apply.ts';
import type { StudyEvent } from '../study/events.ts';
import type { StudyState } from '../study/state.ts';
import type { Trial } from '../study/trial.ts';
import { sum } from '../values/collections.ts';
import { type Census, countIn, emptyCensus, isLate } from './census.ts';
import { readCheckpoint, writeCheckpoint } from './checkpoint.ts';
import { isNewerRelease } from './format.ts';
import { type Identity, readIdentity, studyKey } from './identity.ts';
import { Journal, JOURNAL_START, type JournalRecord, type Position, positionAfter } from './journal.ts';
import { Layout } from './layout.ts';

/**
 * A reader that starts from the checkpoint has about this many events to go, and a few more for each live trial, since
 * those make a checkpoint dear to write.
 */
const EVENTS_PER_CHECKPOINT = 1000;
const EVENTS_PER_LIVE_TRIAL = 3;
/** Opening a file takes as long as this many events. */
const EVENTS_PER_FILE = 20;
/** A segment is read whole, so one of large records ends early, at a megabyte or two. */
const EVENTS_PER_SEGMENT = 8000;

const USUAL_EVENT_LENGTH = 150;

/** An event that lists trials counts once for each, and one with many values or metrics for more. */
function sizeOf(event: StudyEvent): number {
  if (event.type === 'offered') return event.offers.length;
  if (event.type === 'ended') return Math.ceil((1 + Object.keys(event.metrics).length) / 5);
  if (event.type !== 'suggested') return 1;
  return event.points.length * Math.ceil(JSON.stringify(event.points[0] ?? {}).length / USUAL_EVENT_LENGTH);
}

/** The moment at which a study's trials were ranked. */
export interface Moment {
  version: string;
  census: Pick<Census, 'retried'>;
}

/** A study's state, kept in step with its journal. Every change to a study goes through `commit`. */
export class Ledger {
  readonly key: string;
  /** Where its next record goes. */
  position: Position = JOURNAL_START;
  census: Census = emptyCensus();
  private readonly journal: Journal;
  private readonly turn = new Mutex();
  private current: StudyState | undefined;
  private sinceCheckpoint = 0;
  private inSegment = 0;

  private constructor(
    readonly layout: Layout,
    readonly identity: Identity,
    private onSettled?: OnSettled,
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
    ledger.census = checkpoint?.census ?? ledger.census;
    await ledger.refresh();
    if (!ledger.current) {
      throw new StudyqError('damaged', `${ledger.layout.journal} is empty.`, 'Restore it from a backup.');
    }
    return ledger;
  }

  /** Hears of the trials that settle from now on. */
  listen(onSettled: OnSettled): void {
    this.onSettled = onSettled;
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

  /** Another study may have taken its place, which reading on would not show. */
  async refuseIfDeleted(code: ErrorCode = 'not_found'): Promise<void> {
    if ((await readIdentity(this.layout.root))?.uid === this.identity.uid) return;
    throw new StudyqError(code, `The study in ${this.layout.root} has been deleted.`);
  }

  /** A journal that has lost a record reads as if it ended there, and the next record would give it a false past. */
  async refuseGaps(): Promise<void> {
    for (let seen = ''; seen !== this.version; await this.refresh()) {
      seen = this.version;
      if (!(await this.journal.fileAfter(this.position))) return;
    }
    throw this.journal.lacks(this.position);
  }

  saveCheckpoint(): Promise<void> {
    return writeCheckpoint(this.layout.checkpoint, { position: this.position, state: this.state, census: this.census });
  }

  refresh(): Promise<void> {
    return this.turn.runExclusive(() => this.readOn());
  }

  /**
   * Whether files may still be removed by a ranking. A retry outdates it, and `strictly` so does any record, since an
   * order may have reopened the study. Either way there is another pass.
   */
  async stillHolds({ version, census }: Moment, strictly: boolean): Promise<boolean> {
    await this.refresh();
    return strictly ? this.version === version : this.census.retried === census.retried;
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
        await this.refuseIfDeleted();
        const { position } = this;
        const isFull = this.inSegment >= EVENTS_PER_SEGMENT;
        const record = await this.journal.append(position, { at: Date.now(), by: signature(by), events }, isFull);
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
    this.current = applyRecord(this.current, record, (trial) => this.noteSettled(trial));
    if (record.studyq) this.current.plannedWith = record.studyq;
    this.position = positionAfter(this.position, record);
    if (record.events.some((event) => event.type === 'opened' && event.trials.some(({ trial }) => trial >= 0))) {
      this.census.retried++;
    }
    const size = sum(record.events.map(sizeOf));
    this.sinceCheckpoint += size + EVENTS_PER_FILE;
    this.inSegment = record.last ? 0 : this.inSegment + size;
  }

  private noteSettled(trial: Trial): void {
    const { census } = this;
    countIn(census, trial);
    if (isLate(this.state, trial)) census.firstLate = Math.min(census.firstLate ?? Infinity, trial.trial);
    this.onSettled?.(trial);
  }

  /** Both steps only save later work, so neither may fail a commit that has taken effect. */
  private async tidy({ segment }: Position, { last }: JournalRecord): Promise<void> {
    if (last) await Promise.allSettled([this.journal.pack(segment)]);
    if (last || this.sinceCheckpoint >= EVENTS_PER_CHECKPOINT + EVENTS_PER_LIVE_TRIAL * this.state.live.size) {
      this.sinceCheckpoint = 0;
      await Promise.allSettled([this.saveCheckpoint()]);
    }
  }
}

export function signature(role: string): string {
  return `${role} ${process.pid}@${hostname()}`;
}

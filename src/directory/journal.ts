import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode } from '../errors.ts';
import type { StudyEvent } from '../study/events.ts';
import { listDirectory, publishFile, readText, remove, revalidate, syncDirectory } from '../system/files.ts';
import { parseStored, STUDY_FORMAT } from './format.ts';

const RECORDS_PER_SEGMENT = 250;

export interface JournalRecord {
  format: number;
  id: string;
  at: number;
  /** The worker or command that wrote it. */
  by: string;
  /** The version of studyq that wrote it, if it holds a plan. */
  studyq?: string;
  /** It ends its segment. */
  last?: boolean;
  events: StudyEvent[];
}

/** Where the next record goes. */
export interface Position {
  segment: number;
  index: number;
}

export const JOURNAL_START: Position = { segment: 0, index: 0 };

export function positionAfter({ segment, index }: Position, record: JournalRecord): Position {
  return record.last ? { segment: segment + 1, index: 0 } : { segment, index: index + 1 };
}

/**
 * A study's history: numbered files that never change. Publishing a record under the next number is a
 * compare-and-set that holds across hosts, so whoever decided from a stale state loses and must read on.
 * A full segment is packed into one file, which from then on outranks any loose file of that segment.
 */
export class Journal {
  constructor(private readonly folder: string) {}

  /** The records from a position to the end of its segment, or to the end of the journal if that comes first. */
  async readSegment({ segment, index }: Position): Promise<JournalRecord[]> {
    const loose: JournalRecord[] = [];
    await revalidate(this.segmentFolder(segment));
    while (!loose.at(-1)?.last) {
      const path = this.recordFile({ segment, index: index + loose.length });
      const text = await readText(path);
      if (text === undefined) break;
      loose.push(parseStored(path, text));
    }
    // Loose files are removed only after their pack exists, so without a pack these were the real ones.
    return (await this.readPack(segment, index)) ?? loose;
  }

  /** Returns the record if it took this position, and undefined if another had. */
  async append(
    position: Position,
    draft: Pick<JournalRecord, 'at' | 'by' | 'events'>,
  ): Promise<JournalRecord | undefined> {
    const last = position.index + 1 >= RECORDS_PER_SEGMENT || draft.events.some((event) => event.type === 'closed');
    const studyq = draft.events.some((event) => event.type === 'planned') ? STUDYQ_VERSION : undefined;
    const text = JSON.stringify({ format: STUDY_FORMAT, id: randomUUID(), studyq, last: last || undefined, ...draft });
    const record = JSON.parse(text) as JournalRecord;
    const [published] = await Promise.allSettled([this.publish(position, `${text}\n`)]);
    // A writer that slept through the packing finds its name free again, or its folder gone.
    const packed = await this.readPack(position.segment, position.index);
    if (packed) {
      await this.removeLoose(position.segment);
      return packed[0]?.id === record.id ? record : undefined;
    }
    if (published.status === 'rejected') throw published.reason;
    return published.value ? record : undefined;
  }

  /** The name of any file that comes after a position. */
  async fileAfter(position: Position): Promise<string | undefined> {
    const folder = this.segmentFolder(position.segment);
    const later = async (parent: string, than: number): Promise<string[]> =>
      (await listDirectory(parent)).filter((name) => parseInt(name) > than).map((name) => join(parent, name));
    return [...(await later(folder, position.index)), ...(await later(this.folder, position.segment))][0];
  }

  /** Replaces a complete segment's files by one. */
  async pack(segment: number): Promise<void> {
    const records = await this.readSegment({ segment, index: 0 });
    if (!records.at(-1)?.last) return;
    await publishFile(this.packFile(segment), records.map((record) => `${JSON.stringify(record)}\n`).join(''));
    await this.removeLoose(segment);
  }

  private async publish(position: Position, text: string): Promise<boolean> {
    try {
      // Not recursive: a study that was deleted must stay deleted.
      if (position.index === 0) await mkdir(this.segmentFolder(position.segment));
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    }
    if (position.index === 0) await syncDirectory(this.folder);
    return publishFile(this.recordFile(position), text);
  }

  private async readPack(segment: number, from: number): Promise<JournalRecord[] | undefined> {
    await revalidate(this.folder);
    const path = this.packFile(segment);
    const lines = (await readText(path))?.trimEnd().split('\n');
    return lines?.slice(from).map((line) => parseStored(path, line));
  }

  private async removeLoose(segment: number): Promise<void> {
    // Another writer may be in there; what stays behind is never read.
    await Promise.allSettled([remove(this.segmentFolder(segment))]);
  }

  private segmentFolder(segment: number): string {
    return join(this.folder, String(segment).padStart(6, '0'));
  }

  private packFile(segment: number): string {
    return `${this.segmentFolder(segment)}.jsonl`;
  }

  private recordFile({ segment, index }: Position): string {
    return join(this.segmentFolder(segment), `${String(index).padStart(3, '0')}.json`);
  }
}

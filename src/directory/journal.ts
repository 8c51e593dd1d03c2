import { randomUUID } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode, StudyqError } from '../errors.ts';
import type { StudyEvent } from '../study/events.ts';
import {
  FILE_CONCURRENCY,
  listDirectory,
  publishFile,
  readText,
  remove,
  revalidate,
  syncDirectory,
} from '../system/files.ts';
import { parseStored, STUDY_FORMAT } from './format.ts';

const RECORDS_PER_SEGMENT = 250;
const SEGMENTS_PER_FOLDER = 1000;

const padded = (segment: number): string => String(segment).padStart(6, '0');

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

async function makeFolder(path: string): Promise<void> {
  try {
    // Not recursive: a study that was deleted must stay deleted.
    await mkdir(path);
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
  await syncDirectory(dirname(path));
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
    if (segment >= SEGMENTS_PER_FOLDER) await revalidate(this.folder);
    await revalidate(this.segmentFolder(segment));
    while (!loose.at(-1)?.last) {
      // A reader that is far behind asks for several at once.
      const count = Math.min(FILE_CONCURRENCY.concurrency, 1 + (loose.length >> 1));
      const paths = Array.from({ length: count }, (_, i) =>
        this.recordFile({ segment, index: index + loose.length + i }),
      );
      const texts = await Promise.all(paths.map(readText));
      const gap = texts.indexOf(undefined);
      for (const [i, text = ''] of texts.slice(0, gap < 0 ? count : gap).entries()) {
        if (!loose.at(-1)?.last) loose.push(parseStored(paths[i] ?? '', text));
      }
      if (gap >= 0) break;
    }
    // Loose files are removed only after their pack exists, so without a pack these were the real ones.
    return (await this.readPack(segment, index)) ?? loose;
  }

  /** Returns the record if it took this position, and undefined if another had. */
  async append(
    position: Position,
    draft: Pick<JournalRecord, 'at' | 'by' | 'events'>,
    endsSegment = false,
  ): Promise<JournalRecord | undefined> {
    const last =
      endsSegment || position.index + 1 >= RECORDS_PER_SEGMENT || draft.events.some((event) => event.type === 'closed');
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
    const segments = await Promise.all(
      [this.shelf(position.segment), this.folder].map((parent) => later(parent, position.segment)),
    );
    return [...(await later(folder, position.index)), ...segments.flat()][0];
  }

  lacks({ segment, index }: Position): StudyqError {
    const message = `${this.folder} lacks record ${index} of segment ${segment}, though it has later ones.`;
    return new StudyqError('damaged', message, 'Restore the missing files from a backup.');
  }

  /** Replaces a complete segment's files by one. */
  async pack(segment: number): Promise<void> {
    const records = await this.readSegment({ segment, index: 0 });
    if (!records.at(-1)?.last) return;
    await publishFile(this.packFile(segment), records.map((record) => `${JSON.stringify(record)}\n`).join(''));
    await this.removeLoose(segment);
  }

  private async publish(position: Position, text: string): Promise<boolean> {
    const { segment, index } = position;
    if (index === 0 && segment > 0 && segment % SEGMENTS_PER_FOLDER === 0) await makeFolder(this.shelf(segment));
    if (index === 0) await makeFolder(this.segmentFolder(segment));
    return publishFile(this.recordFile(position), text);
  }

  private async readPack(segment: number, from: number): Promise<JournalRecord[] | undefined> {
    await revalidate(this.shelf(segment));
    const path = this.packFile(segment);
    const lines = (await readText(path))?.trimEnd().split('\n');
    return lines?.slice(from).map((line) => parseStored(path, line));
  }

  private async removeLoose(segment: number): Promise<void> {
    // Another writer may be in there; what stays behind is never read.
    await Promise.allSettled([remove(this.segmentFolder(segment))]);
  }

  /** Later segments are spread over folders, since shared filesystems suffer from huge directories. */
  private shelf(segment: number): string {
    const first = segment - (segment % SEGMENTS_PER_FOLDER);
    return first === 0 ? this.folder : `${this.folder}/${padded(first)}-${padded(first + SEGMENTS_PER_FOLDER - 1)}`;
  }

  private segmentFolder(segment: number): string {
    return `${this.shelf(segment)}/${padded(segment)}`;
  }

  private packFile(segment: number): string {
    return `${this.segmentFolder(segment)}.jsonl`;
  }

  private recordFile({ segment, index }: Position): string {
    return join(this.segmentFolder(segment), `${String(index).padStart(3, '0')}.json`);
  }
}

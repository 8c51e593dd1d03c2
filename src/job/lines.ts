import { type FileHandle, open } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { ifPresent } from '../system/files.ts';

const CHUNK_BYTES = 256 * 1024;
export const LONGEST_LINE = 1024 * 1024;

/**
 * Reads a growing file's lines a chunk at a time, so that gigabytes neither fill memory nor hold up other work. Longer
 * lines than `LONGEST_LINE` are cut.
 */
export class LineReader {
  private readonly decoder = new StringDecoder('utf8');
  private offset = 0;
  private unfinished = '';

  constructor(
    private readonly path: string,
    private readonly openFile = (name: string): Promise<FileHandle | undefined> => ifPresent(open(name, 'r')),
  ) {}

  /** The lines since the last call. An unfinished one is kept back unless the writer has `ended`. */
  async *readOn(ended: boolean): AsyncGenerator<string[]> {
    const file = await this.openFile(this.path);
    if (!file) return;
    try {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      for (;;) {
        const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES, this.offset);
        if (bytesRead === 0) break;
        this.offset += bytesRead;
        const lines = (this.unfinished + this.decoder.write(buffer.subarray(0, bytesRead))).split(/[\r\n]/);
        this.unfinished = (lines.pop() ?? '').slice(0, LONGEST_LINE);
        yield lines;
      }
      if (ended) yield [this.unfinished];
    } finally {
      await file.close();
    }
  }
}

export function readLines(path: string, ended: boolean): AsyncGenerator<string[]> {
  return new LineReader(path).readOn(ended);
}

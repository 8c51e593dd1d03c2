import { open } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { ifPresent } from '../system/files.ts';

const CHUNK_BYTES = 256 * 1024;
export const LONGEST_LINE = 1024 * 1024;

/**
 * A file's lines, a chunk at a time, so that gigabytes neither fill memory nor hold up other work. Longer lines than
 * `LONGEST_LINE` are cut. An unfinished last line is left out unless the writer has `ended`.
 */
export async function* readLines(path: string, ended: boolean): AsyncGenerator<string[]> {
  const file = await ifPresent(open(path, 'r'));
  if (!file) return;
  try {
    const decoder = new StringDecoder('utf8');
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let unfinished = '';
    for (;;) {
      const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES);
      if (bytesRead === 0) break;
      const lines = (unfinished + decoder.write(buffer.subarray(0, bytesRead))).split(/[\r\n]/);
      unfinished = (lines.pop() ?? '').slice(0, LONGEST_LINE);
      yield lines;
    }
    if (ended) yield [unfinished];
  } finally {
    await file.close();
  }
}

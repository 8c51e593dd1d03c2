import { join } from 'node:path';
import { listDirectory, publishFile, remove } from '../system/files.ts';
import { HOME_FORMAT, makePrivateFolder, readHomeFile } from './home.ts';

const KEPT = 10;

export interface Generation {
  format: number;
  generation: number;
}

/** Numbered records in a folder, of which the last counts. Of all who follow one record, on any hosts, one succeeds. */
export class Generations<T extends Generation> {
  constructor(private readonly folder: string) {}

  file(generation: number): string {
    return join(this.folder, `generation-${generation}.json`);
  }

  async latest(): Promise<T | undefined> {
    const latest = (await this.numbers()).at(-1);
    return latest === undefined ? undefined : readHomeFile<T>(this.file(latest));
  }

  /** Undefined if somebody else has followed `last` first. */
  async follow(last: T | undefined, content: Omit<T, keyof Generation>): Promise<T | undefined> {
    const generation = (last?.generation ?? 0) + 1;
    const record = { ...content, format: HOME_FORMAT, generation } as T;
    await makePrivateFolder(this.folder);
    if (!(await publishFile(this.file(generation), JSON.stringify(record), { mode: 0o600 }))) return undefined;
    const all = await this.numbers();
    for (const old of all.slice(0, -KEPT)) await remove(this.file(old));
    // Somebody who slept for long finds a number free again.
    return all.at(-1) === generation ? record : undefined;
  }

  private async numbers(): Promise<number[]> {
    const names = await listDirectory(this.folder);
    const numbers = names.flatMap((name) => /^generation-(\d+)\.json$/.exec(name)?.[1] ?? []);
    return numbers.map(Number).sort((a, b) => a - b);
  }
}

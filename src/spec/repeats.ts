import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { namesOf } from '../search/space.ts';
import { type Plan, repeatsOf } from '../study/plan.ts';
import { readTail } from '../system/files.ts';

const SCRIPT_NAME = /^[\w./-]+\.(?:py|sh|jl|R|m?js)$/;
const SCRIPT_BYTES = 1 << 20;

async function sourceOf(path: string): Promise<string | undefined> {
  return (await stat(path)).isFile() ? readTail(path, SCRIPT_BYTES) : undefined;
}

/** The script that the command runs, if it can be read and shows no sign of asking studyq for its seed. */
async function unseededScript({ command, environment, base, workdir }: Plan): Promise<string | undefined> {
  if (/\{seed\b|STUDYQ_SEED/.test(JSON.stringify([command, environment]))) return undefined;
  const words = [command].flat().flatMap((text) => text.split(/[\s'";&|]+/));
  const names = words.filter((word) => SCRIPT_NAME.test(word));
  const read = (name: string): Promise<string | undefined> =>
    sourceOf(resolve(base, workdir, name)).catch(() => undefined);
  const sources = await Promise.all(names.slice(0, 10).map(read));
  const mayAsk = (source: string | undefined): boolean => source === undefined || /STUDYQ_SEED|\bstudyq\b/.test(source);
  return sources.some(mayAsk) ? undefined : names[0];
}

/** Repeats that all get one seed cost as much as real ones, and show a spread of nothing. */
export async function adviceOnRepeats(plan: Plan): Promise<string[]> {
  if (repeatsOf(plan) === 1) return [];
  if (namesOf(plan.space).includes('seed')) {
    return ['search.repeats: the parameter `seed` wins over {seed}, so all repeats get the same one.'];
  }
  const script = await unseededScript(plan);
  if (script === undefined) return [];
  return [`search.repeats: ${script} is not given the seed, so its repeats may be alike; add {seed} to the command.`];
}

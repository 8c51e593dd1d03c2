import { loopbackUrl, recordOfOwner, routeTo } from './address.ts';
import { unserved } from './coverage.ts';
import { lookAtOwner, type Owner, readOwner } from './owner.ts';
import { type EngineRecord, outsideRedisUrl, readEngineRecord } from './record.ts';
import { activeKeys } from './studies.ts';

/** The Redis that a worker serves for now. */
export interface Post {
  url: string;
  /** The owner's; 0 for an outside Redis. */
  generation: number;
  /** False once the engine has moved on, after which nothing more may be submitted from here. */
  isCurrent: () => Promise<boolean>;
  /** The studies that belong in this Redis. */
  studies: () => Promise<string[]>;
}

/** A host that cannot reach the owner's Redis has one of its own, for just the studies that the owner cannot serve. */
async function studiesApart(): Promise<string[]> {
  const { owner, workers = [] } = await lookAtOwner();
  const wanting = unserved(workers.filter(({ process }) => process.host === owner?.host));
  return (await activeKeys()).filter((key) => wanting.includes(key));
}

async function recordToFollow(owner: Owner | undefined): Promise<EngineRecord | undefined> {
  if (owner?.state !== 'held') return undefined;
  const here = await readEngineRecord();
  return here?.redis?.generation === owner.generation ? here : recordOfOwner(owner);
}

/** Undefined while there is no engine, or no route to it. */
export async function findPost(): Promise<Post | undefined> {
  const outside = outsideRedisUrl();
  if (outside) return { url: outside, generation: 0, isCurrent: () => Promise.resolve(true), studies: activeKeys };
  const owner = await readOwner();
  const record = await recordToFollow(owner);
  if (!owner || !record) return undefined;
  const isApart = record.supervisor.host !== owner.host;
  const url = isApart ? loopbackUrl(record) : await routeTo(owner);
  // Every Redis has a password of its own.
  const isCurrent = async (): Promise<boolean> => {
    const password = (await recordToFollow(await readOwner()))?.redis?.password;
    return password !== undefined && url?.includes(password) === true;
  };
  return url
    ? { url, generation: owner.generation, isCurrent, studies: isApart ? studiesApart : activeKeys }
    : undefined;
}

import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import { connect, isIPv6 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { readText, replaceFile } from '../system/files.ts';
import { bootId, isAlive } from '../system/processes.ts';
import type { Owner } from './owner.ts';
import { type EngineRecord, hostFolder, readEngineRecord, type RedisAccess } from './record.ts';

const PROBE_MS = 2000;

/** Equal only where 127.0.0.1 means the same, which a host name does not prove. */
export function networkPlace(): string {
  return `${bootId()} ${readlinkSync('/proc/self/ns/net')}`;
}

/** Numbers, since a login node's name often resolves to a load balancer, or to nothing. */
export function ownAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return all.filter(({ internal, scopeid }) => !internal && !scopeid).map(({ address }) => address);
}

function urlAt(address: string, { password, port }: RedisAccess): string {
  return `redis://:${password}@${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** Undefined unless that Redis listens on this very loopback, where any user could hold the port otherwise. */
export function loopbackUrl({ redis, children }: EngineRecord): string | undefined {
  if (redis?.place !== networkPlace() || !children.redis || isAlive(children.redis) === false) return undefined;
  return urlAt('127.0.0.1', redis);
}

/** The record of the owner's supervisor, once it says where this generation's Redis is. */
export async function recordOfOwner({ host, generation }: Owner): Promise<EngineRecord | undefined> {
  const record = await readEngineRecord(host);
  return record?.redis?.generation === generation ? record : undefined;
}

const knockFile = ({ host }: Owner): string => join(hostFolder(host), 'knock');

/** The owner's Redis stays on loopback until a worker of another host needs it. */
export async function hasKnocked(owner: Owner): Promise<boolean> {
  return (await readText(knockFile(owner))) === String(owner.generation);
}

async function answering(address: string, port: number): Promise<string> {
  const socket = connect({ host: address, port });
  await once(socket, 'connect', { signal: AbortSignal.timeout(PROBE_MS) }).finally(() => socket.destroy());
  return address;
}

/** For a worker: a URL of the owner's Redis that works from here. Undefined if there is none, or none yet. */
export async function routeTo(owner: Owner): Promise<string | undefined> {
  const record = await recordOfOwner(owner);
  const access = record?.redis;
  if (!access) return undefined;
  if (access.place === networkPlace()) return loopbackUrl(record);
  if (!(await hasKnocked(owner))) await replaceFile(knockFile(owner), String(owner.generation), { mode: 0o600 });
  // An address that both hosts have, such as that of Docker's bridge, leads back here.
  const ours = ownAddresses();
  const theirs = (access.addresses ?? []).filter((address) => !ours.includes(address));
  const address = await Promise.any(theirs.map((each) => answering(each, access.port))).catch(() => undefined);
  return address && urlAt(address, access);
}

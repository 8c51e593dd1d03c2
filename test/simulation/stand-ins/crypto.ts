import { world } from '../world.ts';

const { createHash: realHash } = require('node:crypto');
const digests = new Map<string, string>();

function randomHex(digits: number): string {
  let hex = '';
  while (hex.length < digits) hex += (0x1000000 + world.kernel.between(0, 0xffffff)).toString(16).slice(1);
  return hex.slice(0, digits);
}

/** Every use wants text, and none needs a lot of it. */
export const randomBytes = (size: number) => ({ toString: () => randomHex(2 * Math.min(size, 12)) });
export const randomUUID = (): string => randomHex(12);

/** The real digest, remembered, since every pass derives the same keys again. */
export function createHash(algorithm: string) {
  let text = '';
  const hash = {
    update: (more: string) => ((text += more), hash),
    digest(encoding: string): string {
      if (digests.size > 1000) digests.clear();
      return digests.get(text) ?? digests.set(text, realHash(algorithm).update(text).digest(encoding)).get(text)!;
    },
  };
  return hash;
}

import { expect, vi } from 'vitest';

/**
 * `await eventually(read).toBe(1)` reads again and again until the matcher holds. It does what `expect.poll` does,
 * which loses track of its test when tests run concurrently.
 */
export function eventually(read, { interval = 150 } = {}) {
  const retrying =
    (matcher) =>
    (...expected) =>
      vi.waitFor(async () => expect(await read())[matcher](...expected), { interval, timeout: 300_000 });
  return new Proxy({}, { get: (_, matcher) => retrying(matcher) }) as Record<string, (...expected) => Promise<void>>;
}

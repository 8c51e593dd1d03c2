export const INTERRUPTED = 130;

/** Lets a command tidy up when it is told to end. A second signal of the same kind ends it at once. */
export function untilInterrupted(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stop.abort());
  return stop.signal;
}

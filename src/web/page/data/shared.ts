import { useEffect, useState } from 'preact/hooks';

/** A value that lives outside any component, and redraws those that use it. */
export class Shared<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }

  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useShared<T>(shared: Shared<T>): T {
  const [, redraw] = useState(shared.value);
  useEffect(() => {
    redraw(shared.value);
    return shared.subscribe(redraw);
  }, [shared]);
  return shared.value;
}

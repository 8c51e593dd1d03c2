import { Worker } from 'node:worker_threads';
import type { Answer, Ask } from './sampler-thread.ts';

const THREAD_IDLE_MS = 60_000;

/** The line to the thread that does the samplers' maths, which lives only while there is some to do. */
export class SamplerLine {
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private thread: Worker | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private asked = 0;

  async ask(question: Omit<Ask, 'id'>): Promise<Answer> {
    clearTimeout(this.idleTimer);
    const id = this.asked++;
    const answer = await new Promise<Answer>((resolve) => {
      this.waiting.set(id, resolve);
      (this.thread ??= this.start()).postMessage({ ...question, id });
    });
    this.waiting.delete(id);
    if (this.waiting.size === 0) this.idleTimer = setTimeout(() => this.end(), THREAD_IDLE_MS);
    return answer;
  }

  private start(): Worker {
    return new Worker(new URL('sampler-thread.js', import.meta.url))
      .on('message', (answer: Answer) => this.waiting.get(answer.id)?.(answer))
      .on('error', ({ message }) => {
        this.end();
        for (const [id, resolve] of this.waiting) resolve({ id, error: message });
      });
  }

  private end(): void {
    void this.thread?.terminate();
    this.thread = undefined;
  }
}

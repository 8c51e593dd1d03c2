import { Worker } from 'node:worker_threads';

type Reply<Answer> = { id: number } & (Answer | { error: string });

/** The line to a thread that answers questions, and that lives only while there are some. */
export class ThreadLine<Question extends object, Answer> {
  private readonly waiting = new Map<number, (reply: Reply<Answer>) => void>();
  private thread: Worker | undefined;
  private idleTimer: NodeJS.Timeout | undefined;
  private asked = 0;

  /** `part` is an entry point of the bundle. */
  constructor(
    private readonly part: string,
    private readonly idleMs: number,
  ) {}

  async ask(question: Question): Promise<Reply<Answer>> {
    clearTimeout(this.idleTimer);
    const id = this.asked++;
    const reply = await new Promise<Reply<Answer>>((resolve) => {
      this.waiting.set(id, resolve);
      (this.thread ??= this.start()).postMessage({ ...question, id });
    });
    this.waiting.delete(id);
    if (this.waiting.size === 0) this.idleTimer = setTimeout(() => this.end(), this.idleMs);
    return reply;
  }

  private start(): Worker {
    return new Worker(new URL(this.part, import.meta.url))
      .on('message', (reply: Reply<Answer>) => this.waiting.get(reply.id)?.(reply))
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

export const BRISK_MS = 1000;
/** Whatever happens after a quiet time is noticed within this share of it. */
const QUIET_SHARE = 0.1;

/** How often to look for news: each second while there is some, and more rarely the longer there has been none. */
export class Pace {
  private news: string | undefined;
  private newsAt = Date.now();

  constructor(private readonly slowestMs: number) {}

  get pauseMs(): number {
    return Math.max(BRISK_MS, Math.min(this.slowestMs, QUIET_SHARE * (Date.now() - this.newsAt)));
  }

  /** Anything that differs from the last time is news. */
  see(news: string): void {
    if (news !== this.news) this.newsAt = Date.now();
    this.news = news;
  }

  /** Runs `work` at this pace, until the function that is returned is called. */
  repeat(work: () => void): () => void {
    const next = (): void => {
      timer = setTimeout(next, this.pauseMs);
      work();
    };
    let timer = setTimeout(next, this.pauseMs);
    return () => clearTimeout(timer);
  }
}

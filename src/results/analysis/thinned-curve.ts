import type { Curve } from './model.ts';

/** An even sample of a metric's reports, with the first and the last. A step that comes again replaces all after it. */
export class ThinnedCurve {
  private points: { step: number; value: number | null; count: number }[] = [];
  private stride = 1;

  constructor(private readonly mostPoints: number) {}

  /** Without a step, reports are counted. */
  add(named: number | undefined, value: number | null): void {
    const step = named ?? (this.points.at(-1)?.step ?? 0) + 1;
    while ((this.points.at(-1)?.step ?? -Infinity) >= step) this.points.pop();
    const last = this.points.at(-1);
    if (!last) this.stride = 1;
    else if (last.count % this.stride !== 0) this.points.pop();
    const count = last ? last.count + 1 : 0;
    this.points.push({ step, value, count });
    if (this.points.length <= this.mostPoints) return;
    this.stride *= 2;
    this.points = this.points.filter((point) => point.count % this.stride === 0 || point.count === count);
  }

  get curve(): Curve {
    return { steps: this.points.map(({ step }) => step), values: this.points.map(({ value }) => value) };
  }
}

import type { ComponentChildren, JSX } from 'preact';
import type { Problem } from '../../messages.ts';

interface Children {
  children?: ComponentChildren;
}

interface CardProps extends Children {
  title: string;
  controls?: ComponentChildren;
}

export function Card({ title, controls, children }: CardProps): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {controls && <div class="controls">{controls}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: Children): JSX.Element {
  return <p class="empty">{children}</p>;
}

/** Stands in for a view that has nothing to show yet, or cannot be shown. */
export function Pending({ problem }: { problem: Omit<Problem, 'code'> | undefined }): JSX.Element {
  if (!problem) return <p class="empty loading">Loading…</p>;
  return (
    <div class="card notice" role="alert">
      <h2>{problem.message}</h2>
      {problem.hint && <p>{problem.hint}</p>}
      <a href="#/">All studies</a>
    </div>
  );
}

/** Names with their values. */
export function Facts({ entries }: { entries: (readonly [string, ComponentChildren])[] }): JSX.Element {
  return (
    <dl class="facts">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt title={name}>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** It scrolls sideways where it must, by keyboard too. Headings that start with # are of numbers. */
export function Table({ label, headings, children }: Children & { label: string; headings: string[] }): JSX.Element {
  return (
    <div class="scroller" tabIndex={0} role="group" aria-label={label}>
      <table>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th scope="col" class={heading.startsWith('#') ? 'number' : undefined}>
                {heading.replace(/^#/, '')}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

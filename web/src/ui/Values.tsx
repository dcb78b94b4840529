import type { ReactNode } from "react";
import { entries, number, valueText } from "./format";

export function Section({ title, count, children }: { title: string; count?: number; children: ReactNode }) {
  if (count === 0) return null;
  return (
    <section>
      <h3>
        {title} {count !== undefined && <span className="count">{number(count)}</span>}
      </h3>
      {children}
    </section>
  );
}

/** Values by name, or nothing if there are none. */
export function Values({ title, of }: { title: string; of: unknown }) {
  const pairs = entries(of);
  if (pairs.length === 0) return null;
  return (
    <Section title={title}>
      <dl className="pairs">
        {pairs.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd className="value">{valueText(value)}</dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}

/** Says how many of a list are not shown. */
export function Rest({ shown, total }: { shown: number; total: number }) {
  return total > shown && <p className="muted rest">and {number(total - shown)} more</p>;
}

// An instance's capacity and values, now or in the past.
import { graphql } from "../api/generated";
import type { CapabilityFragment } from "../api/generated/graphql";
import { entries, quantity } from "../ui/format";
import { Bar } from "../ui/Status";
import { Section, Values } from "../ui/Values";

graphql(`
  fragment Capability on Capability {
    name
    properties
    attributes
    capacity {
      name
      unit
      size
      allocated
    }
  }
`);

/** Any number can be allocated, but most, such as a port, never are. */
const isShared = ({ capacity }: CapabilityFragment) => capacity.some(({ allocated, unit }) => allocated > 0 || unit);

export function Holdings({
  of,
}: {
  of: { properties: unknown; attributes: unknown; capabilities: CapabilityFragment[] };
}) {
  const capacities = of.capabilities
    .filter(isShared)
    .flatMap(({ name, capacity }) => capacity.map((each) => ({ ...each, name: `${name}.${each.name}` })));
  const drawn = new Set(capacities.map(({ name }) => name));
  const others = of.capabilities
    .flatMap(({ name, properties, attributes }) =>
      [...entries(properties), ...entries(attributes)].map(([key, value]) => [`${name}.${key}`, value] as const),
    )
    .filter(([name]) => !drawn.has(name));
  return (
    <>
      {capacities.length > 0 && (
        <Section title="Capacity">
          {capacities.map(({ name, unit, size, allocated }) => (
            <div
              key={name}
              className="capacity"
              role="meter"
              aria-label={name}
              aria-valuenow={allocated}
              aria-valuemax={size}
            >
              <span className="row">
                {name}{" "}
                <span className="muted">
                  {quantity(allocated, unit)} of {quantity(size, unit)}
                  {allocated > size && ", overbooked"}
                </span>
              </span>
              <Bar
                total={Math.max(size, allocated)}
                parts={[[allocated > size ? "bad" : allocated > 0.85 * size ? "warn" : "busy", allocated]]}
              />
            </div>
          ))}
        </Section>
      )}
      <Values title="Properties" of={of.properties} />
      <Values title="Attributes" of={of.attributes} />
      <Values title="Capabilities" of={Object.fromEntries(others)} />
    </>
  );
}

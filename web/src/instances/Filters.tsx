import { go, useRoute } from "../route";
import { words } from "../ui/format";
import type { State } from "../ui/Status";

export const filterStates = [
  "STARTED",
  "ERROR",
  "UNHEALTHY",
  "CORDONED",
  "INITIAL",
  "CREATING",
  "CREATED",
  "CONFIGURING",
  "CONFIGURED",
  "STARTING",
  "STOPPING",
  "DELETING",
] as const satisfies State[];

/** The search, state and type in the route. */
export function Filters({ types }: { types: string[] }) {
  const { search = "", state = "", type = "" } = useRoute();
  return (
    <search className="filters">
      <input
        type="search"
        aria-label="Search instances"
        placeholder="Search instances  /"
        value={search}
        onChange={(event) => go({ search: event.target.value }, "replace")}
      />
      <select aria-label="State" value={state} onChange={(event) => go({ state: event.target.value })}>
        <option value="">Any state</option>
        {filterStates.map((name) => (
          <option key={name} value={name}>
            {words(name)}
          </option>
        ))}
      </select>
      <select aria-label="Type" value={type} onChange={(event) => go({ type: event.target.value })}>
        <option value="">Any type</option>
        {types.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </search>
  );
}

import { go, useRoute } from "../route";
import { SearchBox, StateChoice } from "../ui/Search";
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
  const { search, type = "" } = useRoute();
  return (
    <search className="filters">
      <SearchBox label="Search instances" value={search} set={(search) => go({ search }, "replace")} />
      <StateChoice among={filterStates} />
      <select aria-label="Type" value={type} onChange={(event) => go({ type: event.target.value })}>
        <option value="">Any type</option>
        {types.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </search>
  );
}

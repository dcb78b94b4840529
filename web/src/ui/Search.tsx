import { go, useRoute } from "../route";
import { words } from "./format";
import type { State } from "./Status";

/** The box to which the key / leads. */
export function SearchBox({ label, value = "", set }: { label: string; value?: string; set: (text: string) => void }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={`${label}  /`}
      value={value}
      onChange={(event) => set(event.target.value)}
    />
  );
}

/** Chooses the state in the route. */
export function StateChoice({ among }: { among: readonly State[] }) {
  return (
    <select aria-label="State" value={useRoute().state ?? ""} onChange={(event) => go({ state: event.target.value })}>
      <option value="">Any state</option>
      {among.map((state) => (
        <option key={state} value={state}>
          {words(state)}
        </option>
      ))}
    </select>
  );
}

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

export const number = (n: number) => numbers.format(n);

export const plural = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** An enum's value as words: ADD_NODES is "add nodes". */
export const words = (name: string) => name.toLowerCase().replaceAll("_", " ");

/** A moment in the reader's zone, with its date unless that is today. */
export function moment(time: string): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? clock : moments).format(date);
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${Math.floor(milliseconds / 60_000)} min ${Math.floor(milliseconds / 1000) % 60} s`;
}

/** A capacity in its canonical unit, with a prefix where that is bytes or hertz. */
export function quantity(amount: number, unit?: string | null): string {
  if (unit !== "B" && unit !== "Hz") return `${number(amount)} ${unit ?? ""}`.trim();
  const binary = unit === "B" && amount % 2 ** 20 === 0 && amount % 1e6 !== 0;
  const [base, prefixes] = binary ? [1024, ["", "Ki", "Mi", "Gi", "Ti"]] : [1000, ["", "k", "M", "G", "T"]];
  let power = 0;
  while (power < 4 && Math.abs(amount) >= base ** (power + 1)) power++;
  return `${number(amount / base ** power)} ${prefixes[power]}${unit}`;
}

/** A value as it would be typed: text bare, and all else as JSON. */
export const valueText = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/\n */g, " ");

/** The entries of a JSON object, and none of anything else. */
export const entries = (value: unknown): [string, unknown][] =>
  value && typeof value === "object" ? Object.entries(value) : [];

import { Handle, Position, type Node, type NodeProps } from "@xyflow/react";
import { ChevronsDownUp, Ellipsis, Package } from "lucide-react";
import { groupBy } from "../groupBy";
import { currentRoute, go } from "../route";
import { number, plural, words } from "../ui/format";
import { Bar, conditionOf, Mark, toneOf, tones, type State } from "../ui/Status";
import type { Box } from "./fold";

/** `lit` counts the members that a search or an impact picks out, if there is one. */
export type BoxNode = Node<{ box: Box; chosen: boolean; lit?: number }, "box">;

export function openKeys(open?: string): Set<string> {
  return new Set(open ? open.split("\n") : []);
}

export function activate(box: Box) {
  if (box.kind === "service") return go({ service: box.key, instance: undefined, impact: undefined });
  if (box.kind === "instance") return go({ instance: box.key });
  const open = openKeys(currentRoute().open);
  if (!open.delete(box.key)) open.add(box.key);
  go({ open: [...open].join("\n") });
}

/** How many members are in each condition, the worst first. */
function tally(box: Box): [State, number][] {
  return [...groupBy(box.members, conditionOf).values()]
    .map((members): [State, number] => [conditionOf(members[0]!), members.length])
    .sort(([a], [b]) => tones.indexOf(toneOf(a)) - tones.indexOf(toneOf(b)));
}

function subtitle(box: Box, [worst, count]: [State, number], lit?: number): string {
  const several = box.members.length > 1;
  if (box.kind === "service" && box.children.length > 0) return "service";
  if (lit && lit < box.members.length) return `${number(lit)} of ${number(box.members.length)}`;
  if (worst !== "STARTED") return several ? `${number(count)} ${words(worst)}` : words(worst);
  if (box.kind === "service") return plural(box.members.length, "instance");
  if (box.kind === "more") return `${plural(box.members.length, "instance")} in all`;
  return box.members[0]!.type.split(".").at(-1)!;
}

export function BoxView({ data: { box, chosen, lit } }: NodeProps<BoxNode>) {
  const conditions = tally(box);
  const worst = conditions[0]!;
  const frame = box.kind === "opened" || (box.kind === "service" && box.children.length > 0);
  const replicas = box.kind === "folded" || box.kind === "opened";
  const light = lit === undefined || frame ? "" : lit > 0 ? "lit" : "dim";
  const name = replicas ? `${box.key} ×${box.members.length}` : box.kind === "more" ? box.label : box.key;
  return (
    <div
      className={`box ${box.kind} ${frame ? "frame" : toneOf(worst[0])} ${light} ${chosen ? "chosen" : ""} ${box.children.length > 0 ? "holds" : ""}`}
    >
      <button
        aria-label={name}
        title={`${name}\n${conditions.map(([state, n]) => `${number(n)} ${words(state)}`).join(", ")}`}
        aria-expanded={replicas ? box.kind === "opened" : undefined}
      >
        {box.kind === "opened" ? (
          <ChevronsDownUp />
        ) : frame ? (
          <Package />
        ) : box.kind === "more" && worst[0] === "STARTED" ? (
          <Ellipsis />
        ) : (
          <Mark state={worst[0]} />
        )}
        <span className="names">
          <strong>{box.label}</strong>
          <small>
            {box.guestOf && <em>{box.guestOf}</em>}
            {subtitle(box, worst, lit)}
          </small>
        </span>
        {replicas && <span className="count">×{number(box.members.length)}</span>}
      </button>
      {!frame && conditions.length > 1 && (
        <Bar total={box.members.length} parts={conditions.map(([state, n]) => [toneOf(state), n])} />
      )}
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
      <Handle type="target" position={Position.Top} isConnectable={false} />
    </div>
  );
}

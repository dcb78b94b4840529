import { BaseEdge, Position, type Edge, type EdgeProps } from "@xyflow/react";
import type { Rect } from "./layout";

export type LinkEdge = Edge<{ from: Rect; to: Rect }, "link">;

type Point = [x: number, y: number];

/** The sides of two rectangles that face each other. */
function sides(from: Rect, to: Rect): [Position, Position] {
  const room = 24;
  if (to.y >= from.y + from.height + room) return [Position.Bottom, Position.Top];
  if (from.y >= to.y + to.height + room) return [Position.Top, Position.Bottom];
  if (to.x >= from.x + from.width) return [Position.Right, Position.Left];
  if (from.x >= to.x + to.width) return [Position.Left, Position.Right];
  return to.y > from.y ? [Position.Bottom, Position.Top] : [Position.Top, Position.Bottom];
}

/** A point on a side, drawn a little towards the other end so that links fan out. */
function anchor(rect: Rect, side: Position, other: Rect): Point {
  const lean = (start: number, size: number, towards: number) =>
    start + size / 2 + Math.max(-size / 3, Math.min(size / 3, (towards - start - size / 2) / 6));
  const [x, y] = [
    lean(rect.x, rect.width, other.x + other.width / 2),
    lean(rect.y, rect.height, other.y + other.height / 2),
  ];
  // Above a box, to the left, stand the names of those that hold it.
  if (side === Position.Top) return [Math.max(x, rect.x + 0.42 * rect.width), rect.y];
  if (side === Position.Bottom) return [x, rect.y + rect.height];
  return [side === Position.Left ? rect.x : rect.x + rect.width, y];
}

const outwards: Record<Position, Point> = { top: [0, -1], bottom: [0, 1], left: [-1, 0], right: [1, 0] };

/** How far along a link its label stands: about in the gap beneath its source, clear of other boxes' names. */
const labelDistance = 40;

export function LinkView({ data, label, markerEnd }: EdgeProps<LinkEdge>) {
  if (!data) return null;
  const [exit, entry] = sides(data.from, data.to);
  const [start, end] = [anchor(data.from, exit, data.to), anchor(data.to, entry, data.from)];
  const reach = Math.abs(outwards[exit][0] * (end[0] - start[0]) + outwards[exit][1] * (end[1] - start[1])) / 2;
  const control = ([x, y]: Point, side: Position): Point => [
    x + outwards[side][0] * reach,
    y + outwards[side][1] * reach,
  ];
  const [first, second] = [control(start, exit), control(end, entry)];
  const t = Math.min(0.5, labelDistance / (2.4 * reach));
  const along = (axis: 0 | 1) =>
    (1 - t) ** 3 * start[axis] +
    3 * (1 - t) ** 2 * t * first[axis] +
    3 * (1 - t) * t ** 2 * second[axis] +
    t ** 3 * end[axis];
  return (
    <BaseEdge
      path={`M${start} C${first} ${second} ${end}`}
      label={label}
      labelX={along(0)}
      labelY={along(1)}
      markerEnd={markerEnd}
      labelBgPadding={[5, 2]}
      labelBgBorderRadius={6}
      interactionWidth={0}
    />
  );
}

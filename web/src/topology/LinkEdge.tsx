import { BaseEdge, getBezierPath, Position, type Edge, type EdgeProps } from "@xyflow/react";
import type { Rect } from "./layout";

export type LinkEdge = Edge<{ from: Rect; to: Rect }, "link">;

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
function anchor(rect: Rect, side: Position, other: Rect): [x: number, y: number] {
  const lean = (start: number, size: number, towards: number) =>
    start + size / 2 + Math.max(-size / 3, Math.min(size / 3, (towards - start - size / 2) / 6));
  if (side === Position.Top || side === Position.Bottom) {
    return [lean(rect.x, rect.width, other.x + other.width / 2), side === Position.Top ? rect.y : rect.y + rect.height];
  }
  return [side === Position.Left ? rect.x : rect.x + rect.width, lean(rect.y, rect.height, other.y + other.height / 2)];
}

export function LinkView({ data, label, markerEnd }: EdgeProps<LinkEdge>) {
  if (!data) return null;
  const [sourcePosition, targetPosition] = sides(data.from, data.to);
  const [sourceX, sourceY] = anchor(data.from, sourcePosition, data.to);
  const [targetX, targetY] = anchor(data.to, targetPosition, data.from);
  const [path, labelX, labelY] = getBezierPath({ sourceX, sourceY, sourcePosition, targetX, targetY, targetPosition });
  return (
    <BaseEdge
      {...{ path, label, labelX, labelY, markerEnd }}
      labelBgPadding={[5, 2]}
      labelBgBorderRadius={6}
      interactionWidth={0}
    />
  );
}

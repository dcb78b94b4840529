// Places boxes: in each, what depends on something stands above it. The same picture gets the same places.
import dagre from "@dagrejs/dagre";
import { groupBy } from "../groupBy";
import type { Box, Picture } from "./fold";

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A box's rectangle in the whole picture, and how many boxes are around it. */
export interface Place extends Rect {
  depth: number;
}

const leaf = { width: 196, height: 54 };
const header = 52;
const padding = 14;
const gap = 14;
const rankGap = 58;
/** A rank of more boxes than this is wrapped into rows. */
const maxRank = 7;
/** Past this many links among the children of one box, they are packed instead of ranked. */
const maxRankedLinks = 300;
/** Past this many, ranking passes over the links that others imply. */
const maxRoutedLinks = 40;

type Pair = [source: Box, target: Box];

export function layout(picture: Picture): { places: Map<Box, Place>; bounds: Rect } {
  const links = linksAmongSiblings(picture);
  const rects = new Map<Box, Rect>();
  const arrange = (boxes: Box[], parent?: Box): Rect => {
    for (const box of boxes) {
      const inner = box.children.length > 0 ? arrange(box.children, box) : undefined;
      rects.set(box, {
        x: 0,
        y: 0,
        ...(inner ? { width: inner.width + 2 * padding, height: inner.height + header + padding } : leaf),
      });
    }
    const pairs = parent?.kind === "opened" ? [] : (links.get(parent) ?? []);
    return arrangeSiblings(
      boxes,
      pairs.length > maxRankedLinks ? [] : pairs,
      (box) => rects.get(box)!,
      parent ? gap : 2 * gap,
    );
  };
  const bounds = arrange(picture.boxes);

  const places = new Map<Box, Place>();
  const place = (boxes: Box[], left: number, top: number, depth: number) => {
    for (const box of boxes) {
      const rect = rects.get(box)!;
      const at = { ...rect, x: left + rect.x, y: top + rect.y, depth };
      places.set(box, at);
      place(box.children, at.x + padding, at.y + header, depth + 1);
    }
  };
  place(picture.boxes, 0, 0, 0);
  return { places, bounds };
}

/** Lifts each link to the two boxes that hold its ends and share a parent, and lists them by that parent. */
function linksAmongSiblings(picture: Picture): Map<Box | undefined, Pair[]> {
  const paths = new Map<Box, Box[]>();
  const walk = (boxes: Box[], above: Box[]) => {
    for (const box of boxes) {
      paths.set(box, [...above, box]);
      walk(box.children, paths.get(box)!);
    }
  };
  walk(picture.boxes, []);
  const lifted = picture.links.flatMap((link) => {
    const [from, to] = [paths.get(link.source)!, paths.get(link.target)!];
    const fork = from.findIndex((box, i) => box !== to[i]);
    const [source, target, parent] = [from[fork], to[fork], from[fork - 1]];
    return source && target ? [{ source, target, parent, count: link.count }] : [];
  });
  const byParent = new Map<Box | undefined, Map<string, Pair>>();
  // Where two boxes have links both ways, the one with the most relationships decides which is above.
  for (const { source, target, parent } of lifted.sort((a, b) => a.count - b.count)) {
    const pairs = byParent.get(parent) ?? new Map<string, Pair>();
    byParent.set(parent, pairs.set([source.id, target.id].sort().join("\n"), [source, target]));
  }
  return new Map([...byParent].map(([parent, pairs]) => [parent, [...pairs.values()]]));
}

/** Ranks the boxes that have links, packs the others beside them, and returns the size of it all. */
function arrangeSiblings(boxes: Box[], pairs: Pair[], rectOf: (box: Box) => Rect, spacing: number): Rect {
  const linked = new Set(pairs.flat());
  const loose = boxes.filter((box) => !linked.has(box)).map(rectOf);
  if (linked.size === 0) return pack(loose, spacing);
  const ranked = boxes.filter((box) => linked.has(box));
  const block = rank(ranked, pairs, rectOf, spacing);
  const whole = pack([block, ...loose], spacing);
  shift(ranked.map(rectOf), block.x, block.y);
  return whole;
}

function rank(boxes: Box[], pairs: Pair[], rectOf: (box: Box) => Rect, spacing: number): Rect {
  const graph = new dagre.graphlib.Graph().setGraph({
    nodesep: 2 * spacing,
    ranksep: rankGap,
    edgesep: leaf.width / 3,
  });
  for (const box of boxes) graph.setNode(box.id, { ...rectOf(box) });
  for (const [source, target] of pairs.length > maxRoutedLinks ? withoutShortcuts(pairs) : pairs) {
    graph.setEdge(source.id, target.id, {});
  }
  dagre.layout(graph);
  for (const box of boxes) {
    const centre: Rect = graph.node(box.id);
    Object.assign(rectOf(box), { x: centre.x - centre.width / 2, y: centre.y - centre.height / 2 });
  }
  const rects = boxes.map(rectOf);
  const ranks = [
    ...groupBy(
      [...rects].sort((a, b) => middle(a) - middle(b)),
      (rect) => middle(rect).toFixed(),
    ).values(),
  ];
  if (ranks.some((row) => row.length > maxRank)) wrap(ranks, spacing);
  const bounds = boundsOf(rects);
  shift(rects, -bounds.x, -bounds.y);
  return { ...bounds, x: 0, y: 0 };
}

/** Drops each link that a longer way implies. Dagre's time goes into those, since it routes them through every rank. */
export function withoutShortcuts(pairs: Pair[]): Pair[] {
  const outgoing = groupBy(pairs, ([source]) => source.id);
  const kept = new Set(pairs);
  for (const pair of pairs) {
    kept.delete(pair);
    const reached = new Set([pair[0]]);
    for (const box of reached) for (const next of outgoing.get(box.id) ?? []) if (kept.has(next)) reached.add(next[1]);
    if (!reached.has(pair[1])) kept.add(pair);
  }
  return [...kept];
}

/** Stacks the ranks, each packed into rows and centred. */
function wrap(ranks: Rect[][], spacing: number) {
  let top = 0;
  for (const rects of ranks) {
    const { width, height } = pack(rects, spacing);
    shift(rects, -width / 2, top);
    top += height + rankGap;
  }
}

/** Sets rectangles in rows, to a shape like a window's. */
function pack(rects: Rect[], spacing: number): Rect {
  const area = rects.reduce((sum, rect) => sum + (rect.width + spacing) * (rect.height + spacing), 0);
  // A few stay in one row, where no link to one has to cross another.
  const limit = Math.max(Math.sqrt(area * 2.2), 4 * leaf.width + 8 * padding, ...rects.map((rect) => rect.width));
  let [x, y, bottom] = [0, 0, 0];
  for (const rect of rects) {
    if (x > 0 && x + rect.width / 2 > limit) [x, y] = [0, bottom + spacing];
    Object.assign(rect, { x, y });
    x += rect.width + spacing;
    bottom = Math.max(bottom, y + rect.height);
  }
  return boundsOf(rects);
}

const middle = (rect: Rect) => rect.y + rect.height / 2;

function shift(rects: Rect[], x: number, y: number) {
  for (const rect of rects) Object.assign(rect, { x: rect.x + x, y: rect.y + y });
}

function boundsOf(rects: Rect[]): Rect {
  const [x, y] = [Math.min(...rects.map((r) => r.x)), Math.min(...rects.map((r) => r.y))];
  return {
    x,
    y,
    width: Math.max(...rects.map((r) => r.x + r.width)) - x,
    height: Math.max(...rects.map((r) => r.y + r.height)) - y,
  };
}

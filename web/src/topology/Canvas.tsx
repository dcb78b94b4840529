import {
  Background,
  getViewportForBounds,
  MarkerType,
  Panel,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import { go, useRoute } from "../route";
import { number } from "../ui/format";
import { useKeys } from "../ui/keys";
import { activate, BoxView, openKeys, type BoxNode } from "./BoxNode";
import { fold, type Box, type Graph, type Link } from "./fold";
import { layout, type Place, type Rect } from "./layout";
import { LinkView, type LinkEdge } from "./LinkEdge";

interface Props {
  graph: Graph;
  /** The ids of the instances to pick out, if any are. */
  lit?: ReadonlySet<string>;
}

const nodeTypes = { box: BoxView };
const edgeTypes = { link: LinkView };
const maxLinks = 400;
const maxLabels = 24;
/** Links run above the boxes that hold others, and beneath the rest. */
const linkLayer = 50;

export function Canvas(props: Props) {
  return (
    <ReactFlowProvider>
      <Drawing {...props} />
    </ReactFlowProvider>
  );
}

function Drawing({ graph, lit }: Props) {
  const { service, open, instance } = useRoute();
  const flow = useReactFlow();
  const picture = useMemo(() => fold(graph, openKeys(open), service), [graph, open, service]);
  const { places, bounds } = useMemo(() => layout(picture), [picture]);
  const chosen = useMemo(
    () => picture.boxOf.get(graph.nodes.find((node) => node.address === instance)?.id ?? ""),
    [graph, picture, instance],
  );
  const nodes = useMemo(
    () => [...places].map(([box, place]) => toNode(box, place, box === chosen, lit)),
    [places, chosen, lit],
  );
  const edges = useMemo(() => toEdges(picture.links, places, nodes, chosen), [picture, places, nodes, chosen]);
  const { fit, release } = useFit(bounds, `${service} ${open}`);
  const zoom = (step: typeof flow.zoomIn) => {
    release();
    void step({ duration: 150 });
  };
  useKeys({ f: fit });
  return (
    <ReactFlow
      {...{ nodes, edges, nodeTypes, edgeTypes }}
      aria-label="Topology"
      minZoom={0.05}
      zIndexMode="manual"
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      zoomOnDoubleClick={false}
      panActivationKeyCode={null}
      onMove={(event) => event && release()}
      onNodeClick={(event, node) =>
        event.target instanceof Element && event.target.closest("button") && activate(node.data.box)
      }
      onPaneClick={() => instance && go({ instance: undefined, impact: undefined })}
    >
      <Background gap={22} />
      <Panel position="bottom-left" className="zoom">
        <button className="icon" title="Zoom in" onClick={() => zoom(flow.zoomIn)}>
          <Plus />
        </button>
        <button className="icon" title="Zoom out" onClick={() => zoom(flow.zoomOut)}>
          <Minus />
        </button>
        <button className="icon" title="Fit to the window" onClick={fit}>
          <Maximize />
        </button>
      </Panel>
      {picture.links.length > maxLinks && (
        <Panel position="bottom-center" className="chip">
          {maxLinks} of {number(picture.links.length)} links are drawn. Select an instance to see its own.
        </Panel>
      )}
    </ReactFlow>
  );
}

/** Keeps the whole picture in view until the user moves it, and again when its subject changes. */
function useFit(bounds: Rect, subject: string) {
  const flow = useReactFlow();
  const width = useViewportStore((state) => state.width);
  const height = useViewportStore((state) => state.height);
  const movedOn = useRef<string>(undefined);
  const shown = useRef(false);
  const fit = () => {
    if (width === 0 || !flow.viewportInitialized) return;
    movedOn.current = undefined;
    void flow.setViewport(getViewportForBounds(bounds, width, height, 0.05, 1.15, "44px"), {
      duration: shown.current ? 250 : 0,
      interpolate: "linear",
    });
    shown.current = true;
  };
  useEffect(() => {
    if (movedOn.current !== subject) fit();
  }, [bounds.width, bounds.height, width, height, subject, flow]);
  return { fit, release: () => void (movedOn.current = subject) };
}

function toNode(box: Box, { x, y, width, height, depth }: Place, chosen: boolean, lit?: ReadonlySet<string>): BoxNode {
  return {
    id: box.id,
    type: "box",
    position: { x, y },
    width,
    height,
    measured: { width, height },
    zIndex: box.children.length > 0 ? depth : linkLayer + 1,
    data: { box, chosen, lit: lit && box.members.filter((member) => lit.has(member.id)).length },
  };
}

function toEdges(links: Link[], places: Map<Box, Place>, nodes: BoxNode[], chosen?: Box): LinkEdge[] {
  const dimmed = new Set(nodes.filter((node) => node.data.lit === 0).map((node) => node.data.box));
  const own = (link: Link) => link.source === chosen || link.target === chosen;
  const labels = new Set<string>();
  const labelOwn = links.filter(own).length <= maxLabels;
  return [...links.filter(own), ...links.filter((link) => !own(link))].slice(0, maxLinks).map((link) => {
    const { source, target, count } = link;
    const names = [...link.requirements].slice(0, 3).join(", ");
    const label = count > 1 ? `${names} ×${number(count)}` : names;
    // Links of one name that share an end run close together, so one label serves them.
    const ends = [`from ${source.id} ${names}`, `to ${target.id} ${names}`];
    const labelled = (links.length <= maxLabels || (labelOwn && own(link))) && !ends.some((end) => labels.has(end));
    if (labelled) for (const end of ends) labels.add(end);
    const accented = link.betweenServices || own(link);
    return {
      id: `${source.id}\n${target.id}`,
      type: "link",
      source: source.id,
      target: target.id,
      zIndex: linkLayer,
      label: labelled ? label : undefined,
      className: `${link.betweenServices ? "between" : ""} ${own(link) ? "own" : ""} ${dimmed.has(source) || dimmed.has(target) ? "dim" : ""}`,
      markerEnd: {
        type: MarkerType.ArrowClosed,
        color: accented ? "var(--accent)" : "var(--link)",
        width: 20,
        height: 20,
        markerUnits: "userSpaceOnUse",
      },
      data: { from: places.get(source)!, to: places.get(target)! },
    };
  });
}

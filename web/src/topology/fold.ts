// Turns instances and edges into few enough boxes to read: hosting nests, and replicas fold into one.
import type { TopologyQuery } from "../api/generated/graphql";
import { groupBy } from "../groupBy";

export type Graph = Pick<TopologyQuery["topology"], "nodes" | "edges">;
export type Instance = Graph["nodes"][number];

export interface Box {
  id: string;
  /** A "folded" box stands for several instances, an "opened" one frames them, and "more" holds a list's end. */
  kind: "service" | "instance" | "folded" | "opened" | "more";
  /** What opens or closes it, in the route. A service's is its name. */
  key: string;
  label: string;
  /** The service that it belongs to, where that is not the one around it. */
  guestOf?: string;
  members: Instance[];
  children: Box[];
}

export interface Link {
  source: Box;
  target: Box;
  requirements: Set<string>;
  count: number;
  betweenServices: boolean;
}

export interface Picture {
  boxes: Box[];
  links: Link[];
  /** The innermost box that stands for each instance, by id. */
  boxOf: Map<string, Box>;
}

/** Past this many nodes in one box, they fold by type. */
const maxNodes = 24;
/** How many boxes of a list are shown at a time. */
const pageSize = 48;
const minPage = 5;
/** Past this many boxes in all, services are drawn shut. */
const maxBoxes = 200;
const maxDepth = 6;

/** `open` has the keys of the boxes that the user opened. The service in `focus` is never drawn shut. */
export function fold(graph: Graph, open: ReadonlySet<string>, focus?: string): Picture {
  const crowded = new Folder(graph, new Set(), () => false).picture().size > maxBoxes;
  return new Folder(graph, open, (service) => crowded && service !== focus).picture();
}

/** A named list of instances that is not empty. */
type Group = [key: string, members: Instance[]];

class Folder {
  private readonly byId: Map<string, Instance>;
  private readonly parentOf = new Map<string, string>();
  private readonly childrenOf: Map<string, Instance[]>;
  private readonly boxOf = new Map<string, Box>();
  private size = 0;

  constructor(
    private readonly graph: Graph,
    private readonly open: ReadonlySet<string>,
    private readonly isShut: (service: string) => boolean,
  ) {
    this.byId = new Map(graph.nodes.map((node) => [node.id, node]));
    for (const { source, target, kind } of graph.edges) {
      const nests = kind === "HOSTED_ON" || (kind === "IMPLEMENTS" && !this.parentOf.has(source));
      if (nests && this.isDrawn(source) && this.isDrawn(target)) this.parentOf.set(source, target);
    }
    this.childrenOf = groupBy(graph.nodes, (node) => this.parentOf.get(node.id) ?? "");
  }

  picture(): Picture & { size: number } {
    const services = [...groupBy(this.childrenOf.get("") ?? [], (node) => node.service)].sort(byKey);
    const boxes = this.paged("", "", "service", services, ([name, members]) => {
      const box = this.box("", { kind: "service", key: name, label: name, members });
      if (!this.isShut(name)) box.children = this.contents(box, members, name, 0);
      return box;
    });
    return { boxes, links: this.links(), boxOf: this.boxOf, size: this.size };
  }

  private isDrawn(id: string): boolean {
    const instance = this.byId.get(id);
    return instance !== undefined && !this.isShut(instance.service);
  }

  private box(parent: string, fields: Omit<Box, "id" | "children">): Box {
    const box = { ...fields, id: `${parent}>${fields.key}`, children: [] };
    for (const member of box.members) this.boxOf.set(member.id, box);
    this.size++;
    return box;
  }

  private contents(parent: Box, instances: Instance[], around: string, depth: number): Box[] {
    if (instances.length === 0) return [];
    if (depth === maxDepth) return [this.more(parent.id, "", "more", instances)];
    const byNode = groupBy(instances, (node) => `${node.service}/${node.node}`);
    const groups = byNode.size > maxNodes ? groupBy(instances, (node) => `${around}:${node.type}`) : byNode;
    return this.paged(parent.id, parent.key, "kind", [...groups].sort(byKey), (group) =>
      this.group(parent, group, around, depth),
    );
  }

  private group(parent: Box, [key, members]: Group, around: string, depth: number): Box {
    const first = members[0]!;
    const guestOf =
      first.service !== around && members.every((m) => m.service === first.service) ? first.service : undefined;
    const single = members.length === 1;
    const box = single
      ? this.box(parent.id, { kind: "instance", key: first.address, label: nameOf(first), guestOf, members })
      : this.box(parent.id, {
          kind: this.open.has(key) ? "opened" : "folded",
          key,
          label: members.every((m) => m.node === first.node) ? first.node : first.type,
          guestOf,
          members,
        });
    const within = guestOf ?? around;
    if (box.kind === "opened") {
      const each = members.map((member): Group => [member.address, [member]]).sort(byKey);
      box.children = this.paged(box.id, key, "instance", each, (one) => this.group(box, one, within, depth));
    } else {
      box.children = this.contents(box, this.hosted(members), within, depth + 1);
    }
    return box;
  }

  /** Draws as many pages of a list as have been opened, and one box for the rest. */
  private paged(
    parent: string,
    key: string,
    noun: "service" | "kind" | "instance",
    groups: Group[],
    draw: (group: Group) => Box,
  ): Box[] {
    let pages = 1;
    while (this.open.has(`${key}+${pages}`)) pages++;
    const boxes: Box[] = [];
    const before = this.size;
    for (const group of groups.slice(0, pages * pageSize)) {
      // Replicas that each hold several boxes fill a page sooner.
      if (noun === "instance" && boxes.length >= pages * minPage && this.size - before >= pages * pageSize) break;
      boxes.push(draw(group));
    }
    const rest = groups.slice(boxes.length);
    if (rest.length === 0) return boxes;
    const label = `${rest.length.toLocaleString("en")} more ${noun}${rest.length === 1 ? "" : "s"}`;
    return [
      ...boxes,
      this.more(
        parent,
        `${key}+${pages}`,
        label,
        rest.flatMap(([, members]) => members),
      ),
    ];
  }

  /** A box that stands for these instances and all that they host. */
  private more(parent: string, key: string, label: string, instances: Instance[]): Box {
    const levels = [];
    for (let level = instances; level.length > 0; level = this.hosted(level)) levels.push(level);
    return this.box(parent, { kind: "more", key, label, members: levels.flat() });
  }

  private hosted(hosts: Instance[]): Instance[] {
    return hosts.flatMap((host) => this.childrenOf.get(host.id) ?? []);
  }

  private links(): Link[] {
    const links = new Map<Box, Map<Box, Link>>();
    for (const edge of this.graph.edges) {
      const source = this.boxOf.get(edge.source);
      const target = this.boxOf.get(edge.target);
      if (!source || !target || source === target || this.parentOf.get(edge.source) === edge.target) continue;
      const outgoing = links.get(source) ?? new Map<Box, Link>();
      const link = outgoing.get(target) ?? {
        source,
        target,
        requirements: new Set(),
        count: 0,
        betweenServices: false,
      };
      link.requirements.add(edge.requirement || "implements");
      link.count++;
      link.betweenServices ||= this.byId.get(edge.source)?.service !== this.byId.get(edge.target)?.service;
      links.set(source, outgoing.set(target, link));
    }
    return [...links.values()].flatMap((outgoing) => [...outgoing.values()]);
  }
}

const collator = new Intl.Collator("en", { numeric: true });
const byKey = ([a]: Group, [b]: Group) => collator.compare(a, b);
const nameOf = (instance: Instance) => instance.address.slice(instance.address.lastIndexOf("/") + 1);

/** These instances and all that depend on them, at any depth, by id. */
export function withDependents(graph: Graph, ids: Iterable<string>): Set<string> {
  const incoming = groupBy(
    graph.edges.filter((edge) => edge.kind !== "IMPLEMENTS"),
    (edge) => edge.target,
  );
  const reached = new Set(ids);
  for (const id of reached) for (const edge of incoming.get(id) ?? []) reached.add(edge.source);
  return reached;
}

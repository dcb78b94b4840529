import { expect, test } from "vitest";
import { fold, withDependents, type Box, type Graph } from "./fold";
import { layout, withoutShortcuts, type Rect } from "./layout";

type Edge = [source: string, kind: Graph["edges"][number]["kind"], target: string];

const times = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));

/** A graph whose ids are its addresses. */
function graphOf(addresses: string[], edges: Edge[] = []): Graph {
  return {
    nodes: addresses.map((address) => {
      const [, service = "", node = ""] = /^([^/]+).*\/([^/]+)\[\d+]$/.exec(address) ?? [];
      return { id: address, address, service, node, type: "Thing", state: "STARTED", healthy: true, cordoned: false };
    }),
    edges: edges.map(([source, kind, target]) => ({ source, target, kind, requirement: "uses" })),
  };
}

function outline(boxes: Box[]): string {
  return boxes
    .map(
      ({ kind, label, members, children }) =>
        `${label}${kind === "folded" ? `×${members.length}` : ""}${children.length > 0 ? `(${outline(children)})` : ""}`,
    )
    .join(" ");
}

const shop = graphOf(
  [...times(2, (i) => `dc/host[${i}]`), "dc/db[0]", ...times(3, (i) => `shop/web[${i}]`), "shop/lb[0]"],
  times(3, (i): Edge[] => [
    [`shop/web[${i}]`, "HOSTED_ON", `dc/host[${i % 2}]`],
    [`shop/web[${i}]`, "DEPENDS_ON", "dc/db[0]"],
    ["shop/lb[0]", "DEPENDS_ON", `shop/web[${i}]`],
  ]).flat(),
);

test("replicas fold, hosting nests, and links are counted", () => {
  const { boxes, links } = fold(shop, new Set());
  expect(outline(boxes)).toBe("dc(db[0] host×2(web×3)) shop(lb[0])");
  expect(links.map((link) => [link.source.label, link.target.label, link.count, link.betweenServices])).toEqual([
    ["web", "db[0]", 3, true],
    ["lb[0]", "web", 3, false],
  ]);
});

test("an opened box shows what each replica hosts", () => {
  expect(outline(fold(shop, new Set(["dc/host"])).boxes)).toBe(
    "dc(db[0] host(host[0](web×2) host[1](web[1]))) shop(lb[0])",
  );
});

test("opened replicas are in order, whichever hosts they are on", () => {
  expect(outline(fold(shop, new Set(["shop/web"])).boxes)).toContain("web(web[0] web[1] web[2])");
});

test("a substituted instance holds its implementation", () => {
  const graph = graphOf(["s/db[0]", "s/db[0]/engine[0]"], [["s/db[0]/engine[0]", "IMPLEMENTS", "s/db[0]"]]);
  expect(outline(fold(graph, new Set()).boxes)).toBe("s(db[0](engine[0]))");
});

test("impact follows relationships backwards, at any depth", () => {
  expect([...withDependents(shop, ["dc/host[1]"])]).toEqual(["dc/host[1]", "shop/web[1]", "shop/lb[0]"]);
});

const size = 10_000;
const replicas = times(size, (i) => `s/n[${i}]`);
const services = times(size, (i) => `s${i}/n[0]`);
const nodes = times(size, (i) => `s/n${i}[0]`);
const chain = (addresses: string[], kind: Edge[1]) =>
  addresses.slice(1).map((address, i): Edge => [address, kind, addresses[i]!]);
const star = (addresses: string[], kind: Edge[1]) =>
  addresses.slice(1).map((address): Edge => [address, kind, addresses[0]!]);

const overlap = (a: Rect, b: Rect) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

test.each([
  ["replicas", graphOf(replicas)],
  ["services that use one", graphOf(services, star(services, "DEPENDS_ON"))],
  ["services on one host", graphOf(services, star(services, "HOSTED_ON"))],
  ["nodes in a chain", graphOf(nodes, chain(nodes, "DEPENDS_ON"))],
  ["hosts within hosts", graphOf(nodes, chain(nodes, "HOSTED_ON"))],
])("10,000 %s take few boxes, which stand for all and do not overlap", (_, graph) => {
  const picture = fold(graph, new Set(["s/n", "s:Thing"]));
  const { places } = layout(picture);
  expect(picture.boxOf.size).toBe(size);
  expect(places.size).toBeLessThan(200);
  for (const siblings of [picture.boxes, ...[...places.keys()].map((box) => box.children)]) {
    const rects = siblings.map((box) => places.get(box)!);
    expect(rects.filter((a) => rects.some((b) => a !== b && overlap(a, b)))).toEqual([]);
  }
});

test("services that each use all before them are ranked as a chain, each above what it uses", () => {
  const tower = services.slice(0, 20);
  const edges = tower.flatMap((source, i) => tower.slice(0, i).map((target): Edge => [source, "DEPENDS_ON", target]));
  const picture = fold(graphOf(tower, edges), new Set());
  expect(withoutShortcuts(picture.links.map((link) => [link.source, link.target]))).toHaveLength(19);
  const { places } = layout(picture);
  expect(picture.links.filter((link) => places.get(link.source)!.y >= places.get(link.target)!.y)).toEqual([]);
});

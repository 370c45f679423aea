// Which parts of a process a map draws, and where.
import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Props } from "./catalog";

export type Activity = Props<"ProcessMap">["activities"][number];
export type Sequence = Props<"ProcessMap">["sequences"][number];

/** The ends of every case. An activity goes by its place in the list, so no name can clash with them. */
export const start = -1;
export const end = -2;

export interface Path {
  from: number;
  to: number;
  count: number;
  wait: number | null;
}

export interface Flow {
  /** The most frequent come first. */
  paths: Path[];
  /** How many of the first paths it takes to lead every activity from the start to the end. */
  essential: number;
  repetitions: Map<number, Path>;
}

export const byCount = (a: { count: number }, b: { count: number }) => b.count - a.count;

/** The most frequent paths that tie every activity to one end, by Prim's method. */
function tree(paths: Path[], root: number, near: "from" | "to", far: "from" | "to"): Path[] {
  const reached = new Set([root]);
  const chosen: Path[] = [];
  for (;;) {
    const next = paths.find((path) => reached.has(path[near]) && !reached.has(path[far]));
    if (!next) return chosen;
    reached.add(next[far]);
    chosen.push(next);
  }
}

/** Finds the paths between some activities. None is made up for a way through one that is left out. */
export function flowOf(activities: Activity[], sequences: Sequence[]): Flow {
  const places = new Map(activities.map(({ name }, i) => [name, i]));
  const between = sequences.flatMap(({ count, wait, ...names }) => {
    const [from, to] = [places.get(names.from), places.get(names.to)];
    return from === undefined || to === undefined ? [] : [{ from, to, count, wait }];
  });
  const outer = activities.flatMap(({ starts, ends }, i) => [
    { from: start, to: i, count: starts ?? 0, wait: null },
    { from: i, to: end, count: ends ?? 0, wait: null },
  ]);
  const all = [...between, ...outer].filter(({ from, to, count }) => from !== to && count > 0).sort(byCount);
  // The busiest way out of each activity is part of the picture even where the trees do without it.
  const busiest = activities.flatMap((_, i) => all.find(({ from }) => from === i) ?? []);
  const essential = new Set([...tree(all, start, "from", "to"), ...tree(all, end, "to", "from"), ...busiest]);
  return {
    paths: [...all.filter((path) => essential.has(path)), ...all.filter((path) => !essential.has(path))],
    essential: essential.size,
    repetitions: new Map(between.filter(({ from, to }) => from === to).map((path) => [path.from, path])),
  };
}

export interface Size {
  width: number;
  height: number;
}

export interface Placement extends Size {
  nodes: Map<number, Point>;
  /** A line and the middle of its label, for each path in turn. */
  lines: (Point & { curve: string })[];
}

/** Draws a line that is upright at each point between its ends, so that it runs through its label. */
function curve(points: Point[]): string {
  const steps = points.slice(1).map(({ x, y }, i) => {
    const last = points[i] as Point;
    const middle = (last.y + y) / 2;
    return `C${i === 0 ? x : last.x},${middle} ${i + 2 === points.length ? last.x : x},${middle} ${x},${y}`;
  });
  return `M${points[0]?.x},${points[0]?.y}${steps.join("")}`;
}

/** Lays a graph out in layers, so that its frequent paths run straight down. */
export function place(nodes: Map<number, Size>, paths: (Path & Size)[]): Placement {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ acyclicer: "greedy", nodesep: 36, edgesep: 10, ranksep: 38, marginx: 28, marginy: 4 });
  for (const [id, size] of nodes) graph.setNode(`${id}`, { ...size });
  const most = Math.max(1, ...paths.map(({ count }) => count));
  for (const [i, { from, to, count, width, height }] of paths.entries()) {
    graph.setEdge(`${from}`, `${to}`, { width, height, labelpos: "c", weight: Math.ceil((100 * count) / most) }, `${i}`);
  }
  layout(graph);
  return {
    ...(graph.graph() as Size),
    nodes: new Map([...nodes.keys()].map((id) => [id, graph.node(`${id}`)])),
    lines: paths.map(({ from, to }, i) => {
      const { x, y, points } = graph.edge(`${from}`, `${to}`, `${i}`);
      return { x, y, curve: curve(points) };
    }),
  };
}

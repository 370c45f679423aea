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

/**
 * Finds the paths that lead back. Those that first reach each activity go forward, and then the most frequent of
 * the rest, so that the map reads downwards in the order in which most cases pass.
 */
function returning(paths: Path[]): Set<Path> {
  const forward: Path[] = [];
  const back = new Set<Path>();
  const counted = paths.toSorted(byCount);
  for (const path of new Set([...tree(counted, start, "from", "to"), ...counted])) {
    const circles = tree(forward, path.to, "from", "to").some(({ to }) => to === path.from);
    if (circles) back.add(path);
    forward.push(circles ? { ...path, from: path.to, to: path.from } : path);
  }
  return back;
}

/** Lays a graph out in layers, so that its frequent paths run straight down. */
export function place(nodes: Map<number, Size>, paths: (Path & Size)[]): Placement {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ nodesep: 36, edgesep: 10, ranksep: 38, marginx: 28, marginy: 4 });
  for (const [id, size] of nodes) graph.setNode(`${id}`, { ...size });
  const most = Math.max(1, ...paths.map(({ count }) => count));
  const back = returning(paths);
  const edges = paths.map((path, i) => {
    const { from, to, count, width, height } = path;
    const edge = { v: `${back.has(path) ? to : from}`, w: `${back.has(path) ? from : to}`, name: `${i}` };
    graph.setEdge(edge, { width, height, labelpos: "c", weight: Math.ceil((100 * count) / most) });
    return { edge, reversed: back.has(path) };
  });
  // Paths that are not drawn keep the end below all else.
  for (const sink of graph.sinks()) if (nodes.has(end) && sink !== `${end}`) graph.setEdge(sink, `${end}`, { weight: 1 });
  layout(graph);
  return {
    ...(graph.graph() as Size),
    nodes: new Map([...nodes.keys()].map((id) => [id, graph.node(`${id}`)])),
    lines: edges.map(({ edge, reversed }) => {
      const { x, y, points } = graph.edge(edge);
      return { x, y, curve: curve(reversed ? points.toReversed() : points) };
    }),
  };
}

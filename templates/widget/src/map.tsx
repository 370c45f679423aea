import { useDeferredValue, useId, useMemo, useState } from "react";
import type { Props } from "./catalog";
import { display } from "./data";
import { characterWidth, shorten } from "./figure";
import { type Activity, byCount, end, type Flow, flowOf, type Path, place, type Sequence, type Size, start } from "./flow";
import { DataTable } from "./table";

/** A map with more than these could not be read, nor laid out at once. The tables have all. */
const most = { activities: 40, paths: 150 };
/** A map begins with the activities and paths that have these shares of the most frequent one's count. */
const firstShare = { activities: 0.05, paths: 0.15 };
const firstActivities = { least: 8, most: 14 };
const nameWidth = 180;
const boldWidth = 7.4;
const lineHeight = 15;

const number = (value: number) => display(value, { format: "number" });
const figures = (count: number, seconds: number | null) =>
  number(count) + (seconds === null ? "" : ` · ${display(seconds, { format: "duration" })}`);
const frequent = (items: { count: number }[], share: number, top: number) => items.filter(({ count }) => count >= share * top);

export function ProcessMap({ title, activities: given, sequences }: Props<"ProcessMap">) {
  const [asTables, setAsTables] = useState(false);
  const [wanted, setWanted] = useState<{ activities?: number; paths?: number }>({});
  const all = useMemo(() => given.toSorted(byCount), [given]);
  const common = frequent(all, firstShare.activities, all[0]?.count ?? 0);
  const usual = Math.min(firstActivities.most, Math.max(firstActivities.least, common.length));
  const count = Math.min(wanted.activities ?? usual, all.length);
  const activities = useMemo(() => all.slice(0, count), [all, count]);
  const flow = useMemo(() => flowOf(activities, sequences), [activities, sequences]);
  const further = frequent(flow.paths.slice(flow.essential), firstShare.paths, flow.paths[0]?.count ?? 0);
  const mostPaths = Math.min(flow.paths.length, most.paths);
  const paths = Math.min(flow.essential + (wanted.paths ?? Math.min(further.length, count >> 1)), mostPaths);
  // A slider moves at once, and the layout follows.
  const shown = useDeferredValue(useMemo(() => ({ activities, flow, paths }), [activities, flow, paths]));
  return (
    <figure className="panel chart map">
      <figcaption>
        {title && <h2>{title}</h2>}
        {!asTables && all.length > 0 && (
          <>
            <Amount
              label="Activities"
              {...{ value: count, min: 1, max: Math.min(all.length, most.activities), total: all.length }}
              set={(value) => setWanted({ ...wanted, activities: value })}
            />
            <Amount
              label="Paths"
              {...{ value: paths, min: flow.essential, max: mostPaths, total: flow.paths.length }}
              set={(value) => setWanted({ ...wanted, paths: value - flow.essential })}
            />
          </>
        )}
        <button type="button" className="control" onClick={() => setAsTables(!asTables)}>
          {asTables ? "Show the map" : "Show as tables"}
        </button>
      </figcaption>
      {all.length === 0 && <p className="empty">There is no data.</p>}
      {all.length > 0 && asTables && <Tables activities={all} sequences={sequences} />}
      {shown.activities.length > 0 && !asTables && <Drawing {...shown} />}
    </figure>
  );
}

interface AmountProps {
  label: string;
  value: number;
  min: number;
  max: number;
  total: number;
  set: (value: number) => void;
}

function Amount({ label, total, set, ...range }: AmountProps) {
  const text = `${range.value} of ${total}`;
  return (
    <label className="amount">
      {label}
      <input type="range" {...range} aria-valuetext={text} onChange={({ target }) => set(target.valueAsNumber)} />
      <span aria-hidden="true">{text}</span>
    </label>
  );
}

function Tables({ activities, sequences }: { activities: Activity[]; sequences: Sequence[] }) {
  const column = (key: string, label: string, format: "text" | "number" | "duration") => ({ key, label, format, currency: null });
  const timed = activities.some(({ duration }) => duration !== null) ? [column("duration", "Duration", "duration")] : [];
  const count = column("count", "Count", "number");
  const ends = [column("starts", "Starts cases", "number"), column("ends", "Ends cases", "number")];
  const route = [column("from", "From", "text"), column("to", "To", "text")];
  return (
    <>
      <DataTable title="Activities" rows={activities} columns={[column("name", "Activity", "text"), count, ...ends, ...timed]} />
      <DataTable
        title="Sequences"
        rows={sequences.toSorted(byCount)}
        columns={[...route, count, column("wait", "Wait", "duration")]}
      />
    </>
  );
}

/** Breaks a name into two lines if it is long, at the space nearest its middle. */
function linesOf(name: string): string[] {
  if (name.length * characterWidth <= nameWidth) return [name];
  const middle = Math.min(name.length >> 1, Math.floor(nameWidth / characterWidth));
  const spaces = [...name.matchAll(/ /g)].map(({ index }) => index).sort((a, b) => Math.abs(a - middle) - Math.abs(b - middle));
  const at = spaces[0] ?? middle;
  return [name.slice(0, at), name.slice(at).trim()].map((line) => shorten(line, nameWidth));
}

function boxOf({ name, count, duration }: Activity, repetition?: Path) {
  const names = linesOf(name);
  const lines = [...names, figures(count, duration), ...(repetition ? [`↻ ${figures(repetition.count, repetition.wait)}`] : [])];
  const width = Math.max(12, ...lines.map((line) => line.length + line.replace(/\P{Lu}/gu, "").length / 5)) * boldWidth + 20;
  return { lines, named: names.length, width, height: lines.length * lineHeight + 14 };
}

function arrange(activities: Activity[], flow: Flow, count: number) {
  const boxes = activities.map((activity, i) => boxOf(activity, flow.repetitions.get(i)));
  const paths = flow.paths.slice(0, count).map((path) => {
    const label = figures(path.count, path.wait);
    return { ...path, label, width: label.length * 6 + 8, height: 16 };
  });
  const ends = [start, end].filter((id) => paths.some(({ from, to }) => from === id || to === id));
  const sizes = new Map<number, Size>([...ends.map((id) => [id, { width: 60, height: 24 }] as const), ...boxes.entries()]);
  return { boxes, paths, ends, ...place(sizes, paths) };
}

function Drawing({ activities, flow, paths: count }: { activities: Activity[]; flow: Flow; paths: number }) {
  const id = useId();
  const [pointed, point] = useState<number>();
  const { boxes, paths, ends, nodes, lines, width, height } = useMemo(
    () => arrange(activities, flow, count),
    [activities, flow, count],
  );
  const busiest = Math.max(1, ...paths.map((path) => path.count));
  const waited = (path: Path) => path.count * (path.wait ?? 0);
  const longest = Math.max(...paths.map(waited));
  const kindOf = (path: Path) => (path.from < 0 || path.to < 0 ? "outer" : waited(path) > longest / 2 ? "slow" : "inner");
  const isFaint = ({ from, to }: Path) => pointed !== undefined && from !== pointed && to !== pointed;
  const at = (node: number) => `translate(${nodes.get(node)?.x},${nodes.get(node)?.y})`;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll a wide map */}
      <section className="overflow-x-auto" tabIndex={0} aria-label="Process map">
        <svg role="img" viewBox={`0 0 ${width} ${height}`} style={{ maxWidth: width, minWidth: width * 0.7 }}>
          <title>{`${activities.length} activities and ${paths.length} paths. The tables have their figures.`}</title>
          {["inner", "outer", "slow"].map((kind) => (
            <marker key={kind} id={id + kind} data-kind={kind} {...arrowhead}>
              <path d="M0,0L10,5L0,10z" fill="currentColor" />
            </marker>
          ))}
          {paths.map((path, i) => (
            <path
              key={lines[i]?.curve}
              className="line"
              data-kind={kindOf(path)}
              data-faint={isFaint(path)}
              d={lines[i]?.curve}
              strokeWidth={1 + (3.5 * path.count) / busiest}
              markerEnd={`url(#${id}${kindOf(path)})`}
            />
          ))}
          {paths.map((path, i) => (
            <g
              key={lines[i]?.curve}
              className="label"
              data-kind={kindOf(path)}
              data-faint={isFaint(path)}
              transform={`translate(${lines[i]?.x},${lines[i]?.y})`}
            >
              <rect {...centred(path)} rx={8} />
              <text>{path.label}</text>
            </g>
          ))}
          {ends.map((node) => (
            <g key={node} className="terminal" transform={at(node)}>
              <rect {...centred({ width: 60, height: 24 })} rx={12} />
              <text>{node === start ? "Start" : "End"}</text>
            </g>
          ))}
          {[...boxes.entries()].map(([i, box]) => (
            <g
              key={i}
              className="activity"
              transform={at(i)}
              onPointerEnter={() => point(i)}
              onPointerLeave={() => point(undefined)}
            >
              <title>{activities[i]?.name}</title>
              {flow.repetitions.has(i) && (
                <path
                  className="line"
                  data-kind="inner"
                  d={`M${box.width / 2},-11c28,-8 28,30 0,22`}
                  markerEnd={`url(#${id}inner)`}
                />
              )}
              <rect
                {...centred(box)}
                rx={8}
                fillOpacity={0.05 + (0.3 * (activities[i]?.count ?? 0)) / (activities[0]?.count || 1)}
              />
              {[...box.lines.entries()].map(([row, line]) => (
                <text key={row} y={(row - (box.lines.length - 1) / 2) * lineHeight} data-name={row < box.named}>
                  {line}
                </text>
              ))}
            </g>
          ))}
        </svg>
      </section>
      <p className="text-xs text-muted-foreground">
        A path has its count and its wait; ↻ marks an activity that follows itself.
        {longest > 0 && " The orange paths hold the most waiting in all."}
      </p>
    </>
  );
}

const arrowhead = { markerUnits: "userSpaceOnUse", markerWidth: 10, markerHeight: 10, refX: 8, refY: 5, orient: "auto" };

const centred = ({ width, height }: Size) => ({ x: -width / 2, y: -height / 2, width, height });

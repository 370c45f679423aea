import type { Props } from "./catalog";
import { display, type Formatting } from "./data";
import { type Canvas, characterWidth, colour, type Entry, Figure, Legend, shorten } from "./figure";
import { type Plot, plotOf, runs, type Span } from "./plot";

type Kind = "Bar" | "Column" | "Line" | "Area";
type ChartProps = Props<"LineChart"> & { stacked?: boolean | null };

/** Points past these could not be told apart, and the chart says that it left them out. */
const mostPoints = { Bar: 100, Column: 500, Line: 5000, Area: 5000 };

const longest = (texts: string[]) => texts.reduce((most, text) => Math.max(most, text.length), 1) * characterWidth;

function chart(kind: Kind) {
  return ({ title, data, x, y, stacked, format, currency }: ChartProps) => {
    const plot = plotOf(data.slice(0, mostPoints[kind]), x, y, Boolean(stacked));
    const formatting = { format: format ?? "number", currency };
    const entries = (point?: number): Entry[] =>
      plot.series.map(({ name, spans }, i) => ({
        name,
        colour: colour(i),
        value: point === undefined ? undefined : display(spans[point]?.value, formatting) || "–",
      }));
    return (
      <Figure
        kind={`${kind} chart`}
        title={title}
        points={plot.series.some(({ spans }) => spans.some(Boolean)) ? plot.labels.length : 0}
        legend={plot.series.length > 1 ? entries() : undefined}
        note={data.length > plot.labels.length ? `The first ${plot.labels.length} of ${data.length} rows.` : undefined}
        read={(point) => [plot.labels[point], ...entries(point).map(({ name, value }) => `${name} ${value}`)].join(", ")}
      >
        {(canvas) => <Drawing {...{ kind, plot, canvas, formatting, entries }} stacked={Boolean(stacked)} />}
      </Figure>
    );
  };
}

export const BarChart = chart("Bar");
export const ColumnChart = chart("Column");
export const LineChart = chart("Line");
export const AreaChart = chart("Area");

/** Maps the plot to pixels. `along` follows the points, and `across` the values. */
function layout(kind: Kind, plot: Plot, width: number, lanes: number, tickLabels: string[]) {
  const count = plot.labels.length;
  const lying = kind === "Bar";
  const left = 10 + (lying ? Math.min(width * 0.35, longest(plot.labels)) : longest(tickLabels));
  const [top, right] = [8, Math.max(left + 1, width - (lying ? longest(tickLabels) / 2 + 2 : 2))];
  const bottom = top + (lying ? count * Math.max(16 + 14 * lanes, Math.min(48, 190 / count)) : 190);
  const band = (lying ? bottom - top : right - left) / count;
  return {
    ...{ lying, left, top, right, bottom, band },
    along: (point: number) => (lying ? top : left) + (point + 0.5) * band,
    across: (value: number) => (lying ? left + plot.scale(value) * (right - left) : bottom - plot.scale(value) * (bottom - top)),
  };
}

type Layout = ReturnType<typeof layout>;

interface DrawingProps {
  kind: Kind;
  plot: Plot;
  canvas: Canvas;
  stacked: boolean;
  formatting: Formatting;
  entries: (point: number) => Entry[];
}

function Drawing({ kind, plot, canvas: { width, active, activate }, stacked, formatting, entries }: DrawingProps) {
  const lanes = stacked ? 1 : plot.series.length;
  const tickLabels = plot.ticks.map((tick) => display(tick, formatting, { notation: "compact", maximumSignificantDigits: 3 }));
  const at = layout(kind, plot, width, lanes, tickLabels);
  const { lying, left, top, right, bottom, band, along } = at;
  const hasBars = kind === "Bar" || kind === "Column";
  const pointAt = (position: number) =>
    Math.max(0, Math.min(plot.labels.length - 1, Math.floor((position - (lying ? top : left)) / band)));
  return (
    <>
      <svg
        aria-hidden="true"
        width={width}
        height={bottom + 24}
        onPointerMove={({ currentTarget, clientX, clientY }) => {
          const box = currentTarget.getBoundingClientRect();
          activate(pointAt(lying ? clientY - box.top : clientX - box.left));
        }}
      >
        {active !== undefined && (
          <path
            className="cursor"
            strokeWidth={hasBars ? band : 2}
            d={lying ? `M${left},${along(active)}H${right}` : `M${along(active)},${top}V${bottom}`}
          />
        )}
        <Axes plot={plot} at={at} tickLabels={tickLabels} />
        {plot.series.map((series, i) => (
          <g key={series.name + colour(i)} color={colour(i)} className="series">
            {runs(series).map((run) =>
              hasBars ? (
                run.map((span) => <Bar key={span.point} span={span} at={at} lane={stacked ? 0 : i} lanes={lanes} />)
              ) : (
                <Curve key={run[0]?.point} run={run} at={at} filled={kind === "Area"} active={active} />
              ),
            )}
          </g>
        ))}
      </svg>
      {active !== undefined && (
        <div
          className="reading"
          style={
            lying
              ? { right: 0, top: Math.max(0, along(active) - 24) }
              : { top, ...(along(active) > width / 2 ? { right: width - along(active) + 14 } : { left: along(active) + 14 }) }
          }
        >
          <p className="font-medium">{plot.labels[active]}</p>
          <Legend entries={entries(active)} />
        </div>
      )}
    </>
  );
}

function Axes({ plot, at, tickLabels }: { plot: Plot; at: Layout; tickLabels: string[] }) {
  const { lying, left, top, right, bottom, band, along, across } = at;
  // A few labels are all shown, cut to fit; of many, only every so often one.
  const few = lying || (plot.labels.length <= 12 && band > 36);
  const every = few ? 1 : Math.ceil((Math.min(140, longest(plot.labels)) + 14) / band);
  const room = lying ? left - 9 : every * band - 4;
  return (
    <g className="axes">
      {plot.ticks.map((tick, i) => (
        <g key={tick}>
          <path data-zero={tick === 0} d={lying ? `M${across(tick)},${top}V${bottom}` : `M${left},${across(tick)}H${right}`} />
          <text x={lying ? across(tick) : left - 8} y={lying ? bottom + 14 : across(tick)} textAnchor={lying ? "middle" : "end"}>
            {tickLabels[i]}
          </text>
        </g>
      ))}
      {[...plot.labels.entries()]
        .filter(([point]) => point % every === Math.floor(every / 2) && (few || along(point) + room / 2 <= right + band))
        .map(([point, text]) => (
          <text
            key={point}
            x={lying ? left - 8 : along(point)}
            y={lying ? along(point) : bottom + 14}
            textAnchor={lying ? "end" : "middle"}
          >
            {shorten(text, room)}
          </text>
        ))}
    </g>
  );
}

function Bar({ span, at, lane, lanes }: { span: Span; at: Layout; lane: number; lanes: number }) {
  const thickness = Math.min(at.lying ? 24 : 40, (at.band * 0.68) / lanes);
  const start = at.along(span.point) + (lane - lanes / 2) * thickness;
  const [from, to] = [at.across(span.from), at.across(span.to)];
  const [base, length, breadth] = [Math.min(from, to), Math.abs(to - from), thickness * (lanes > 1 ? 0.9 : 1)];
  const box = at.lying
    ? { x: base, y: start, width: length, height: breadth }
    : { x: start, y: base, width: breadth, height: length };
  return <rect {...box} rx={2.5} fill="currentColor" />;
}

function Curve({ run, at, filled, active }: { run: Span[]; at: Layout; filled: boolean; active?: number }) {
  const edge = (spans: Span[], end: "from" | "to") =>
    spans.map((span) => `${at.along(span.point)},${at.across(span[end])}`).join(" ");
  return (
    <>
      {filled && <polygon points={`${edge(run, "to")} ${edge(run.toReversed(), "from")}`} fill="currentColor" opacity={0.16} />}
      <polyline points={edge(run, "to")} fill="none" stroke="currentColor" strokeWidth={2} strokeLinejoin="round" />
      {run
        .filter(({ point }) => run.length === 1 || point === active)
        .map(({ point, to }) => (
          <circle key={point} cx={at.along(point)} cy={at.across(to)} r={4} fill="currentColor" />
        ))}
    </>
  );
}

// The geometry of charts with two axes, in the data's own units.
import { brief, display, isInstant, isRow, label, numeric, pick, plain, type Row } from "./data";

export interface Span {
  point: number;
  value: number;
  from: number;
  to: number;
}

export interface Series {
  name: string;
  /** One for each point; a missing value leaves a gap. */
  spans: (Span | undefined)[];
}

export interface Plot {
  labels: string[];
  series: Series[];
  ticks: number[];
  /** Places a value between 0 and 1. */
  scale: (value: number) => number;
}

export const nameOf = (row: Row, key: string) => (isInstant(pick(row, key)) ? display(pick(row, key)) : brief(pick(row, key)));

/** Round values that cover a range, about five of them. */
function ticksOver(low: number, high: number): number[] {
  const rough = (high - low || 1) / 4;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first) + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

/** Lays out series. Stacks grow up and down from zero, which is always in view. */
export function plotOf(data: Row[], x: string, y: unknown, stacked: boolean): Plot {
  const ends = data.map(() => ({ above: 0, below: 0 }));
  let [low, high] = [0, 0];
  const series = [y].flat().map((given) => ({
    name: isRow(given) ? plain(given.label) : label(plain(given)),
    spans: ends.map((end, point) => {
      const value = numeric(pick(data[point], plain(isRow(given) ? given.key : given)));
      if (value === undefined) return undefined;
      const side = value < 0 ? "below" : "above";
      const from = stacked ? end[side] : 0;
      end[side] = from + value;
      [low, high] = [Math.min(low, end[side]), Math.max(high, end[side])];
      return { point, value, from, to: end[side] };
    }),
  }));
  const ticks = ticksOver(low, high);
  const [first = 0, last = 1] = [ticks[0], ticks.at(-1)];
  return { labels: data.map((row) => nameOf(row, x)), series, ticks, scale: (value) => (value - first) / (last - first) };
}

/** Splits a series at its gaps. */
export function runs({ spans }: Series): Span[][] {
  const all: Span[][] = [[]];
  for (const span of spans) span ? all.at(-1)?.push(span) : all.push([]);
  return all.filter((run) => run.length > 0);
}

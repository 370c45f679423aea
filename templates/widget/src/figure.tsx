// What all charts share: a frame, a legend, and a reading by pointer or keyboard.
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";

const colours = 8;
export const colour = (i: number) => `var(--chart-${(i % colours) + 1})`;

export const characterWidth = 6.6;

export function shorten(text: string, room: number) {
  const fits = Math.max(3, Math.floor(room / characterWidth));
  return text.length > fits ? `${text.slice(0, fits - 1)}…` : text;
}

export interface Entry {
  name: string;
  colour: string;
  value?: string;
}

export function Legend({ entries }: { entries: Entry[] }) {
  return (
    <ul className="legend">
      {entries.map((entry) => (
        <li key={entry.name + entry.colour}>
          <i style={{ background: entry.colour }} />
          <span>{entry.name}</span>
          {entry.value && <b>{entry.value}</b>}
        </li>
      ))}
    </ul>
  );
}

export interface Canvas {
  width: number;
  /** The point being read, if any. */
  active: number | undefined;
  activate: (point: number) => void;
}

interface FigureProps {
  kind: string;
  title: string | null;
  points: number;
  legend?: Entry[];
  note?: string;
  /** Says in words what a point holds. */
  read: (point: number) => string;
  children: (canvas: Canvas) => ReactNode;
}

const steps: Record<string, number> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity };

export function Figure({ kind, title, points, legend, note, read, children }: FigureProps) {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [chosen, activate] = useState<number>();
  const active = chosen !== undefined && chosen < points ? chosen : undefined;
  useLayoutEffect(() => {
    const measure = () => setWidth(box.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    if (box.current) observer.observe(box.current);
    measure();
    return () => observer.disconnect();
  }, []);

  function move(event: KeyboardEvent) {
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    activate(Math.max(0, Math.min(points - 1, (active ?? -1) + step)));
  }
  return (
    <figure className="panel chart">
      {(title || legend) && (
        <figcaption>
          {title && <h2>{title}</h2>}
          {legend && <Legend entries={legend} />}
        </figcaption>
      )}
      {/* Its points are a range that the arrow keys move along, and a screen reader speaks each. */}
      <div
        ref={box}
        className="relative"
        role="slider"
        tabIndex={0}
        aria-label={title ? `${kind}: ${title}` : kind}
        aria-valuemin={0}
        aria-valuemax={Math.max(0, points - 1)}
        aria-valuenow={active ?? 0}
        aria-valuetext={points > 0 ? read(active ?? 0) : "There is no data."}
        onKeyDown={move}
        onFocus={() => activate(active ?? 0)}
        onBlur={() => activate(undefined)}
        onPointerLeave={() => activate(undefined)}
      >
        {points === 0 ? <p className="empty">There is no data.</p> : width > 0 && children({ width, active, activate })}
      </div>
      {note && <p className="text-xs text-muted-foreground">{note}</p>}
    </figure>
  );
}

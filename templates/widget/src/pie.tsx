import type { Props } from "./catalog";
import { display, numeric, pick } from "./data";
import { colour, Figure, Legend } from "./figure";
import { nameOf } from "./plot";

const mostSlices = 8;

const sum = (slices: { value: number }[]) => slices.reduce((total, { value }) => total + value, 0);

export function PieChart({ title, data, x, y, format, currency }: Props<"PieChart">) {
  const all = data.map((row) => ({ name: nameOf(row, x), value: numeric(pick(row, y)) ?? 0 }));
  const slices = all.filter(({ value }) => value > 0).sort((a, b) => b.value - a.value);
  if (slices.length > mostSlices) {
    const rest = slices.splice(mostSlices - 1);
    slices.push({ name: `${rest.length} others`, value: sum(rest) });
  }
  const total = sum(slices);
  const formatting = { format: format ?? "number", currency };
  const written = (value: number) => display(Number(value.toPrecision(15)), formatting);
  const share = (value: number) => display(value / total, { format: "percent" });
  const entries = slices.map(({ name, value }, i) => ({ name, colour: colour(i), value: `${written(value)} · ${share(value)}` }));
  return (
    <Figure
      kind="Pie chart"
      title={title}
      points={slices.length}
      note={all.some(({ value }) => value < 0) ? "Negative values are left out." : undefined}
      read={(point) => `${entries[point]?.name}, ${entries[point]?.value}`}
    >
      {({ active, activate }) => (
        <div className="pie">
          <svg aria-hidden="true" viewBox="-80 -80 160 160" width={160} height={160}>
            <g transform="rotate(-90)" className="series" fill="none">
              {slices.map(({ value }, i) => (
                <circle
                  key={colour(i)}
                  r={62}
                  stroke={colour(i)}
                  strokeWidth={active === i ? 30 : 24}
                  pathLength={100}
                  strokeDasharray={`${Math.max(0.1, (100 * value) / total - (slices.length > 1 ? 0.5 : 0))} 100`}
                  strokeDashoffset={(-100 * sum(slices.slice(0, i))) / total}
                  onPointerEnter={() => activate(i)}
                />
              ))}
            </g>
            <text className="figure" textAnchor="middle">
              {active === undefined
                ? display(total, formatting, { notation: "compact", maximumSignificantDigits: 3 })
                : share(slices[active]?.value ?? 0)}
            </text>
          </svg>
          <Legend entries={entries} />
        </div>
      )}
    </Figure>
  );
}

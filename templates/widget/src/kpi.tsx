import type { Props } from "./catalog";
import { display } from "./data";

export function Kpi({ label, value, format, currency, change, lowerIsBetter, caption }: Props<"Kpi">) {
  const tone = !change ? "neutral" : change < 0 === Boolean(lowerIsBetter) ? "success" : "danger";
  return (
    <div className="panel kpi">
      <p className="text-muted-foreground">{label}</p>
      <p className="figure">
        {display(value, { format: format ?? (typeof value === "number" ? "number" : null), currency }) || "–"}
      </p>
      {(change !== null || caption) && (
        <p className="flex flex-wrap items-center gap-2 text-xs text-muted-foreground">
          {change !== null && (
            <span className="pill" data-tone={tone}>
              {display(change, { format: "percent" }, { signDisplay: "exceptZero" })}
            </span>
          )}
          {caption}
        </p>
      )}
    </div>
  );
}

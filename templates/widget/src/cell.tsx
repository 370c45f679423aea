import { webAddress } from "./address";
import { display, type Formatting, isBlank, isInstant } from "./data";
import { Anchor } from "./link";

const tones = Object.entries({
  success: /^(active|ok|success(ful)?|succeeded|done|completed?|solved|resolved|paid|approved|healthy|passed)$/i,
  warning: /^(pending|waiting|high|warning|paused|overdue|degraded)$/i,
  danger: /^(fail(ed|ure)|error|urgent|critical|blocked|rejected)$/i,
  info: /^(open|new|running|in.progress)$/i,
});

const isStatusKey = (key: string) => /(^|[._])(status|state|priority|severity)$/i.test(key);

/** One value on one line. Its key may mark it as a status. */
export function Cell({ value, name, ...formatting }: { value: unknown; name: string } & Formatting) {
  if (isBlank(value)) return <span className="text-muted-foreground">–</span>;
  if (formatting.format === "badge" && Array.isArray(value)) {
    return (
      <span className="pills">
        {[...value.entries()].map(([i, item]) => (
          <Cell key={i} value={item} name={name} format="badge" />
        ))}
      </span>
    );
  }
  const text = display(value, formatting);
  if (formatting.format ? formatting.format === "badge" : isStatusKey(name) && typeof value === "string" && text.length < 24) {
    return (
      <span className="pill" data-tone={tones.find(([, words]) => words.test(text))?.[0] ?? "neutral"}>
        {text}
      </span>
    );
  }
  if (formatting.format === "text") return text;
  if (webAddress(value)) return <Anchor href={value}>{text}</Anchor>;
  if (!isInstant(value)) return text;
  return (
    <time dateTime={value} title={value}>
      {text}
    </time>
  );
}

// Reading and writing the values of arbitrary JSON.
import type { Format } from "./catalog";

export type Row = Record<string, unknown>;

export const isRow = (value: unknown): value is Row => typeof value === "object" && value !== null && !Array.isArray(value);

export const isBlank = (value: unknown) =>
  value === undefined || value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);

/** Parses JSON, keeping as strings the integers that would be rounded. */
export const parse = (json: string): unknown =>
  JSON.parse(
    json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+\d.eE]*/g, (token) =>
      /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
    ),
  );

/** Looks up a key, or else a path of keys joined by dots. */
export function pick(row: unknown, key: string): unknown {
  if (!isRow(row)) return undefined;
  if (Object.hasOwn(row, key)) return row[key];
  const dot = key.indexOf(".");
  return dot < 0 ? undefined : pick(pick(row, key.slice(0, dot)), key.slice(dot + 1));
}

/** The number that a value stands for, if any. APIs often send amounts as text. */
export function numeric(value: unknown): number | undefined {
  const number = typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}

/** Turns created_at or createdAt into "Created at". */
export function label(key: string): string {
  const words = key
    .replace(/([a-z\d])([A-Z])(?=[a-z])/g, (_, before, first) => `${before} ${first.toLowerCase()}`)
    .replace(/[_.]+/g, " ")
    .replace(/\b(id|url)\b/g, (word) => word.toUpperCase())
    .trim();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const plain = (value: unknown): string =>
  value === undefined || value === null ? "" : typeof value === "object" ? JSON.stringify(value) : String(value);

const namingKeys = ["name", "title", "subject", "display_name", "displayName", "login", "username", "label", "email", "id"];

/** One line for a value: an object goes by its name. */
export function brief(value: unknown): string {
  if (Array.isArray(value)) return value.map(brief).join(", ");
  if (!isRow(value)) return plain(value);
  const key = namingKeys.find((name) => !isBlank(value[name]));
  if (key) return brief(value[key]);
  return Object.entries(value)
    .map(([name, field]) => `${name}: ${brief(field)}`)
    .join(", ");
}

export const isInstant = (value: unknown): value is string =>
  typeof value === "string" &&
  /^\d{4}-\d\d-\d\dT\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)$/.test(value) &&
  !Number.isNaN(Date.parse(value));

export interface Formatting {
  format?: Format | null;
  currency?: string | null;
}

function numberOptions({ format, currency }: Formatting): Intl.NumberFormatOptions | undefined {
  switch (format) {
    case "number":
      return { maximumSignificantDigits: 21 };
    case "compact":
      return { notation: "compact", maximumFractionDigits: 1 };
    case "percent":
      return { style: "percent", maximumFractionDigits: 1 };
    case "currency": {
      const code = currency || "USD";
      const options = { style: "currency", currency: code, trailingZeroDisplay: "stripIfInteger" } as const;
      return /^[a-z]{3}$/i.test(code) ? options : { minimumFractionDigits: 2 };
    }
  }
}

const units = Object.entries({ d: 86400, h: 3600, min: 60 });

/** Writes seconds in the largest unit that they fill. */
function duration(seconds: number): string {
  const [unit, size] = units.find(([, least]) => Math.abs(seconds) >= least) ?? ["s", 1];
  const amount = seconds / size;
  const maximumFractionDigits = [1, 100].filter((bound) => Math.abs(amount) < bound).length;
  return `${amount.toLocaleString(undefined, { maximumFractionDigits })} ${unit}`;
}

/** Writes a value. With no format a number is left as it is, since it may be an id or a year. */
export function display(value: unknown, formatting: Formatting = {}, more?: Intl.NumberFormatOptions): string {
  if (formatting.format === "duration" && numeric(value) !== undefined) return duration(Number(value));
  const options = numberOptions(formatting);
  if (options && numeric(value) !== undefined) {
    // Given text, Intl keeps every digit.
    return new Intl.NumberFormat(undefined, { ...options, ...more }).format(value as number);
  }
  if (isInstant(value) && formatting.format !== "text") {
    const timeStyle = formatting.format === "date" ? undefined : "short";
    return new Date(value).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
  }
  return brief(value);
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Orders numbers by size, times by time, and the rest as text. */
export function compare(a: unknown, b: unknown): number {
  if (isInstant(a) && isInstant(b)) return Date.parse(a) - Date.parse(b);
  const [x, y] = [numeric(a), numeric(b)];
  if (x === undefined || y === undefined) return collator.compare(brief(a), brief(b));
  return x - y || Math.sign(x) * collator.compare(brief(a), brief(b));
}

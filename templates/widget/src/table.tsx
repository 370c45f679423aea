import { Fragment, useMemo, useState } from "react";
import { webAddress } from "./address";
import type { Props } from "./catalog";
import { Cell } from "./cell";
import { brief, compare, display, type Formatting, isBlank, isRow, label, pick, plain, type Row } from "./data";
import { Fields } from "./value";

const defaultPageSize = 10;
const fewestColumns = 3;
/** Widths are in characters. */
const lineLength = 112;
const longestCell = 48;
/** How many rows decide the columns. */
const sampled = 100;

type Column = { key: string; label?: string | null } & Formatting;
type Order = { key: string; sign: 1 | -1 };

/** Chooses the keys that tell rows apart best and fit on a line, in the rows' own order. */
function chooseColumns(sample: Row[]): Column[] {
  const keys = [...new Set(sample.flatMap(Object.keys))];
  const candidates = keys.map((key) => {
    const values = sample.map((row) => row[key]).filter((value) => !isBlank(value));
    const longest = Math.max(key.length, ...values.map((value) => display(value).length));
    let worth = 3;
    if (values.length === 0) worth = 0;
    else if (/^(id|number|name|title|subject|status|state)$/i.test(key)) worth = 4;
    else if (values.some(webAddress) || /(_id|Id)$/.test(key)) worth = 1;
    else if (longest > longestCell || values.some((value) => typeof value === "object")) worth = 2;
    return { key, worth, width: Math.min(longest, longestCell) + 4 };
  });
  const chosen = new Set<string>();
  let room = lineLength;
  for (const { key, width } of candidates.sort((a, b) => b.worth - a.worth)) {
    if (chosen.size >= fewestColumns && width > room) continue;
    chosen.add(key);
    room -= width;
  }
  return keys.filter((key) => chosen.has(key)).map((key) => ({ key }));
}

/** The text of all the values in a row, however deep. */
const words = (value: unknown): string =>
  typeof value === "object" && value !== null ? Object.values(value).map(words).join("\n") : plain(value);

function arrange(rows: Row[], filter: string, order?: Order) {
  const wanted = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const kept = rows
    .map((row, id) => ({ row, id }))
    .filter(({ row }) => wanted.every((word) => words(row).toLowerCase().includes(word)));
  if (!order) return kept;
  return kept.sort((a, b) => {
    const [x, y] = [pick(a.row, order.key), pick(b.row, order.key)];
    return Number(isBlank(x)) - Number(isBlank(y)) || order.sign * compare(x, y);
  });
}

interface TableProps extends Partial<Props<"DataTable">> {
  rows: Row[];
  /** Makes a button of each row's first cell. */
  choose?: (row: Row) => void;
}

export function DataTable({ title, rows, columns: given, pageSize, choose }: TableProps) {
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<Order>();
  const [wantedPage, setPage] = useState(0);
  const [opened, setOpened] = useState<number>();

  const sample = useMemo(() => rows.slice(0, sampled), [rows]);
  const chosen = useMemo(() => chooseColumns(sample), [sample]);
  const columns: Column[] = given?.length
    ? given.map((column) => (isRow(column) ? { ...column, key: plain(column.key) } : { key: plain(column) }))
    : chosen;
  const matching = useMemo(() => arrange(rows, filter, order), [rows, filter, order]);
  const size = Math.max(1, Math.floor(pageSize ?? defaultPageSize));
  const page = Math.max(0, Math.min(wantedPage, Math.ceil(matching.length / size) - 1));
  const shown = matching.slice(page * size, (page + 1) * size);

  // Whatever the columns leave out or cut short is a click away.
  const isCut = (value: unknown) => brief(value).length > longestCell || (typeof value === "object" && !isBlank(value));
  const hasMore = (row: Row) =>
    (!given?.length && Object.keys(row).some((key) => !columns.some((column) => column.key === key))) ||
    columns.some(({ key, format }) => format !== "badge" && isCut(pick(row, key)));
  const expands = shown.some(({ row }) => hasMore(row));
  const align = ({ key, format }: Column) =>
    (
      format
        ? /number|compact|percent|currency|duration/.test(format)
        : !/(^|_)id$/i.test(key) && sample.some((row) => typeof pick(row, key) === "number")
    )
      ? "end"
      : undefined;

  function sortBy(key: string) {
    setOrder(order?.key !== key ? { key, sign: 1 } : order.sign === 1 ? { key, sign: -1 } : undefined);
    setPage(0);
  }
  const filters = rows.length > 5 || filter !== "";

  return (
    <div className="panel data-table">
      {(title || filters) && (
        <div className="bar">
          {title ? <h2>{title}</h2> : <span>{display(rows.length, { format: "number" })} rows</span>}
          {filters && (
            <input
              type="search"
              className="control"
              placeholder="Filter"
              aria-label="Filter rows"
              value={filter}
              onChange={({ target }) => {
                setFilter(target.value);
                setPage(0);
              }}
            />
          )}
        </div>
      )}
      {columns.length > 0 && (
        <div className="overflow-x-auto">
          <table>
            <thead>
              <tr>
                {expands && <td className="opener" />}
                {columns.map((column) => (
                  <th
                    key={column.key}
                    scope="col"
                    data-align={align(column)}
                    aria-sort={order?.key !== column.key ? undefined : order.sign === 1 ? "ascending" : "descending"}
                  >
                    <button type="button" onClick={() => sortBy(column.key)}>
                      {plain(column.label) || label(column.key) || "Value"}
                    </button>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {shown.map(({ row, id }) => (
                <Fragment key={id}>
                  <tr>
                    {expands && (
                      <td className="opener">
                        <button
                          type="button"
                          aria-label={`Details of row ${id + 1}`}
                          aria-expanded={opened === id}
                          onClick={() => setOpened(opened === id ? undefined : id)}
                        />
                      </td>
                    )}
                    {columns.map((column, i) => (
                      <td key={column.key} data-align={align(column)}>
                        {choose && i === 0 ? (
                          <button type="button" className="link max-w-full truncate align-top" onClick={() => choose(row)}>
                            {display(pick(row, column.key), column) || "–"}
                          </button>
                        ) : (
                          <Cell
                            value={pick(row, column.key)}
                            name={column.key}
                            format={column.format}
                            currency={column.currency}
                          />
                        )}
                      </td>
                    ))}
                  </tr>
                  {opened === id && (
                    <tr className="details">
                      <td colSpan={columns.length + 1}>
                        <Fields row={given?.length ? Object.fromEntries(columns.map(({ key }) => [key, pick(row, key)])) : row} />
                      </td>
                    </tr>
                  )}
                </Fragment>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {shown.length === 0 && <p className="empty">{filter ? "No row matches the filter." : "There are no rows."}</p>}
      {rows.length > size && <Pager page={page} size={size} total={matching.length} turn={setPage} />}
    </div>
  );
}

function Pager({ page, size, total, turn }: { page: number; size: number; total: number; turn: (page: number) => void }) {
  const last = Math.min(total, (page + 1) * size);
  // A disabled button would drop the keyboard's focus.
  const step = (text: string, to: number, possible: boolean) => (
    <button type="button" className="control" aria-disabled={!possible} onClick={() => possible && turn(to)}>
      {text}
    </button>
  );
  return (
    <div className="bar">
      <span role="status">
        {Math.min(total, page * size + 1)}–{last} of {total}
      </span>
      <div className="flex gap-2">
        {step("Previous", page - 1, page > 0)}
        {step("Next", page + 1, last < total)}
      </div>
    </div>
  );
}

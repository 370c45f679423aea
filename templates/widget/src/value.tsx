// The default view of any JSON.
import { type ReactNode, useState } from "react";
import { Cell } from "./cell";
import { display, isBlank, isRow, label, type Row } from "./data";
import { DataTable } from "./table";

/** An object with more members than this is a collection, and is shown as one. */
const mostFields = 200;
const longestInlineList = 20;

const isPlain = (value: unknown) => typeof value !== "object" || isBlank(value);
const fitsALine = (value: unknown) =>
  isPlain(value) || (Array.isArray(value) && value.length <= longestInlineList && value.every(isPlain));

const span = (characters: number) => (characters > 30 ? "col-span-full" : characters > 12 ? "col-span-2" : undefined);

function asRow(item: unknown): Row {
  if (Array.isArray(item)) return Object.fromEntries(item.map((cell, i) => [i + 1, cell]));
  return isRow(item) ? item : { value: item };
}

export function Value({ value, title }: { value: unknown; title?: string }) {
  if (isBlank(value))
    return <p className="panel empty">{Array.isArray(value) ? "The list is empty." : "There is no content."}</p>;
  if (Array.isArray(value)) return <DataTable title={title} rows={value.map(asRow)} />;
  if (!isRow(value)) {
    return (
      <p className="panel prose">
        <Cell name="" value={value} />
      </p>
    );
  }
  const entries = Object.entries(value);
  if (entries.length > mostFields)
    return <DataTable title={title} rows={entries.map(([key, field]) => ({ key, value: field }))} />;

  // A page of a list is mostly that list, and an envelope is its one member.
  const [main, ...others] = entries.filter(([, field]) => !fitsALine(field));
  const [list, ...lists] = main ? [main, ...others].filter(([, field]) => Array.isArray(field)) : [];
  if (main && entries.length === 1) return <Value value={main[1]} title={label(main[0])} />;
  if (list && lists.length === 0 && entries.length <= 6 && !("id" in value || "name" in value)) {
    return (
      <div className="flex flex-col gap-3">
        <Value value={list[1]} title={label(list[0])} />
        <div className="aside">
          <Fields row={Object.fromEntries(entries.filter(([key, field]) => key !== list[0] && !isBlank(field)))} />
        </div>
      </div>
    );
  }
  return (
    <div className="panel flex flex-col gap-3 p-4">
      {title && <h2>{title}</h2>}
      <Fields row={value} open />
    </div>
  );
}

/** An object's plain members as labelled fields, and the others as sections that open. */
export function Fields({ row, open = false }: { row: Row; open?: boolean }) {
  const entries = Object.entries(row);
  const nested = entries.filter(([, value]) => !fitsALine(value));
  return (
    <div className="flex flex-col gap-3">
      {nested.length < entries.length && (
        <dl className="fields">
          {entries
            .filter(([, value]) => fitsALine(value))
            .map(([key, value]) => (
              <div key={key} className={span(Math.max(label(key).length - 3, display(value).length))}>
                <dt>{label(key)}</dt>
                <dd>
                  <Cell name={key} value={value} />
                </dd>
              </div>
            ))}
        </dl>
      )}
      {nested.map(([key, value]) => (
        <Disclosure
          key={key}
          title={label(key)}
          count={Array.isArray(value) ? value.length : undefined}
          open={open && nested.length <= 3}
        >
          {isRow(value) && Object.keys(value).length <= mostFields ? <Fields row={value} /> : <Value value={value} />}
        </Disclosure>
      ))}
    </div>
  );
}

/** Draws its children only when open, so that a deep result costs nothing until it is looked at. */
function Disclosure(props: { title: string; count?: number; open: boolean; children: ReactNode }) {
  const [open, setOpen] = useState(props.open);
  return (
    <details
      className="disclosure"
      open={open}
      onToggle={(event) => event.target === event.currentTarget && setOpen(event.currentTarget.open)}
    >
      <summary>
        {props.title || "Value"} {props.count !== undefined && <span className="pill">{props.count}</span>}
      </summary>
      {open && props.children}
    </details>
  );
}

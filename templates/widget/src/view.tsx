import { createStateStore, type Spec, type StateStore } from "@json-render/core";
import { Renderer, StateProvider, useStateValue, ValidationProvider, VisibilityProvider } from "@json-render/react";
import { useState } from "react";
import { Actions } from "./actions";
import { display, isRow } from "./data";
import { type Problem, problemOf, readResult, type View } from "./host";
import { Notice } from "./notice";
import { registry } from "./registry";

/** The largest stored result that a person may load into the page. */
const maxLoadedBytes = 4 << 20;
const contentPath = "/response_content";

export function Page({ view }: { view: View | null }) {
  if (!view) return <div className="waiting" role="status" aria-label="Waiting for the result" />;
  return (
    <div className="flex flex-col gap-4">
      {view.views ? (
        <div className="results">
          {view.views.map((part, i) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: results never move
            <Section key={i} view={part} />
          ))}
        </div>
      ) : (
        <Section view={view} />
      )}
      {view.views?.length === 0 && <p className="empty">No actions were run.</p>}
      {view.images?.map((src) => (
        <img key={src} src={src} alt="Returned by the action" className="max-w-full self-start rounded-lg" />
      ))}
    </div>
  );
}

function Section({ view: first }: { view: View }) {
  const [view, show] = useState(first);
  return (
    <section className="view">
      {view.title && (
        <header>
          <h1>{view.title}</h1>
          {view.source && <p>{view.source}</p>}
        </header>
      )}
      {view.error && <Notice problem={view.error} />}
      {view.spec && <Drawing key={view.page?.name} view={view} spec={view.spec} show={show} />}
    </section>
  );
}

/** Drops the notes with which a preview marks where its lists were cut. */
function withoutNotes(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => !/^… \d+ more items$/.test(isRow(item) ? "" : item)).map(withoutNotes);
  return isRow(value) ? Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withoutNotes(field)])) : value;
}

function Drawing({ view, spec, show }: { view: View; spec: Spec; show: (view: View) => void }) {
  const [store] = useState(() => {
    const created = createStateStore(spec.state ?? {});
    if (view.total_bytes) created.set(contentPath, withoutNotes(created.get(contentPath)));
    return created;
  });
  // A page that is drawn again keeps its elements, and so the focus and what was set in them.
  function redraw(next: View) {
    const names = Object.keys({ ...store.getSnapshot(), ...next.spec?.state });
    const pointer = (name: string) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    store.update(Object.fromEntries(names.map((name) => [pointer(name), next.spec?.state?.[name]])));
    show(next);
  }
  return (
    <StateProvider store={store}>
      <VisibilityProvider>
        <ValidationProvider>
          {view.total_bytes && <Partial id={view.result_id} bytes={view.total_bytes} store={store} />}
          <Actions store={store} place={view.page} show={redraw}>
            <Renderer spec={spec} registry={registry} />
          </Actions>
        </ValidationProvider>
      </VisibilityProvider>
    </StateProvider>
  );
}

/** Says that only the start of a result is shown, and offers the rest. */
function Partial({ id, bytes, store }: { id?: string; bytes: number; store: StateStore }) {
  const [status, setStatus] = useState<"partial" | "loading" | "whole" | Problem>("partial");
  const isText = typeof useStateValue(contentPath) === "string";
  if (status === "whole") return null;
  if (typeof status === "object") return <Notice problem={status} />;

  async function load(result: string) {
    setStatus("loading");
    try {
      store.set(contentPath, await readResult(result, isText));
      setStatus("whole");
    } catch (error) {
      setStatus(problemOf(error));
    }
  }
  return (
    <div className="partial" role="status">
      <span>This is the start of a result of {display(Math.ceil(bytes / 1000), { format: "number" })} kB.</span>
      {id && bytes <= maxLoadedBytes && (
        <button type="button" className="control" disabled={status === "loading"} onClick={() => load(id)}>
          {status === "loading" ? "Loading…" : "Load all"}
        </button>
      )}
    </div>
  );
}

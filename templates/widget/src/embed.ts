// The least of an MCP Apps host, for Patchbay's own pages. It serves each
// <iframe data-view="JSON">, and redraws it when the attribute changes.
import { webAddress } from "./address";
import type { View } from "./host";

interface Message {
  id?: number | string;
  method?: string;
  params?: { protocolVersion?: string; height?: number; url?: string; name?: string; arguments?: { context?: object } };
}

const dark = matchMedia("(prefers-color-scheme: dark)");
const frames = () => [...document.querySelectorAll<HTMLIFrameElement>("iframe[data-view]")];
const context = () => ({ theme: document.documentElement.dataset.theme ?? (dark.matches ? "dark" : "light") });

// A sandboxed frame has no origin to name.
const send = (frame: HTMLIFrameElement, message: object) => frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");

function draw(frame: HTMLIFrameElement) {
  const params = { content: [], structuredContent: JSON.parse(frame.dataset.view ?? "") };
  send(frame, { method: "ui/notifications/tool-result", params });
}

const resultOf = async (response: Response) => ({
  content: [{ type: "text", text: await response.text() }],
  isError: !response.ok,
});

let turns = 0;

/** Goes to another page of the app, whose address ends in its name. This page is drawn again in place. */
async function openPage(frame: HTMLIFrameElement, { operationId, ...given }: { operationId?: string }): Promise<object> {
  const { page } = JSON.parse(frame.dataset.view ?? "") as View;
  const name = page && [page.name, ...Object.keys(page.actions)].find((candidate) => page.actions[candidate] === operationId);
  if (!name) throw new Error("There is no such page.");
  const address = new URL(name, location.href);
  for (const [key, value] of Object.entries({ ...given, as: new URLSearchParams(location.search).get("as") })) {
    if (value !== null) address.searchParams.set(key, typeof value === "string" ? value : JSON.stringify(value));
  }
  if (name !== page.name) return new Promise(() => location.assign(address));
  const turn = ++turns;
  const response = await fetch(address, { headers: { Accept: "application/json" } });
  // The session has ended, and signing in will lead back.
  if (response.redirected) return new Promise(() => location.assign(address));
  if (response.ok && turn === turns && address.href !== location.href) {
    history.pushState(null, "", address);
    window.onpopstate = () => location.reload();
  }
  return resultOf(response);
}

async function answer(frame: HTMLIFrameElement, { method, params = {} }: Message): Promise<object> {
  switch (method) {
    case "ui/initialize":
      return {
        protocolVersion: params.protocolVersion,
        hostInfo: { name: "patchbay", version: "1" },
        hostCapabilities: { openLinks: {}, serverTools: {} },
        hostContext: context(),
      };
    case "ui/notifications/initialized":
      draw(frame);
      break;
    case "ui/notifications/size-changed":
      frame.style.height = `${params.height}px`;
      break;
    case "ui/open-link":
      if (webAddress(params.url)) open(params.url, "_blank", "noopener,noreferrer");
      break;
    case "tools/call": {
      if (!frame.dataset.call) throw new Error("Actions do not run in a preview.");
      if (params.name === "run_action_ui") return openPage(frame, params.arguments?.context ?? {});
      const headers = { "Content-Type": "application/json" };
      return resultOf(await fetch(frame.dataset.call, { method: "POST", headers, body: JSON.stringify(params) }));
    }
  }
  return {};
}

addEventListener("message", async ({ source, data }: MessageEvent<Message>) => {
  const frame = frames().find((candidate) => candidate.contentWindow === source);
  if (!frame) return;
  const reply = await answer(frame, data).then(
    (result) => ({ result }),
    (failure: Error) => ({ error: { code: -32603, message: failure.message } }),
  );
  if (data.id !== undefined) send(frame, { id: data.id, ...reply });
});

function retheme() {
  for (const frame of frames()) send(frame, { method: "ui/notifications/host-context-changed", params: context() });
}

dark.addEventListener("change", retheme);
new MutationObserver((changes) => {
  for (const { target } of changes) target instanceof HTMLIFrameElement ? draw(target) : retheme();
}).observe(document, { subtree: true, attributeFilter: ["data-view", "data-theme"] });

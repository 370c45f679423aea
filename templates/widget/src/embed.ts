// The least of an MCP Apps host, for Patchbay's own pages. It serves each
// <iframe data-view="JSON">, and redraws it when the attribute changes.
import { webAddress } from "./address";

interface Message {
  id?: number | string;
  method?: string;
  params?: { protocolVersion?: string; height?: number; url?: string };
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
      const headers = { "Content-Type": "application/json" };
      const response = await fetch(frame.dataset.call, { method: "POST", headers, body: JSON.stringify(params) });
      return { content: [{ type: "text", text: await response.text() }], isError: !response.ok };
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

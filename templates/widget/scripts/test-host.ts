// A host for test/widget, made of the official client and AppBridge. The test's
// server forwards /mcp to a gateway, and serves /frame under the default policy.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, getToolUiResourceUri, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };
const info = { name: "test-host", version: "1" };
const client = new Client(info, { capabilities: { extensions } });
const connected = client.connect(new StreamableHTTPClientTransport(new URL("/mcp", location.href)));
const opened: string[] = [];
let bridge: AppBridge | undefined;

/** Shows a resource in a new frame, and returns once the widget is ready. */
async function open(uri: string) {
  await connected;
  const [content] = (await client.readResource({ uri })).contents;
  await fetch("/frame", { method: "PUT", body: content && "text" in content ? content.text : "" });

  await bridge?.close();
  const frame = Object.assign(document.createElement("iframe"), { title: "Widget", sandbox: "allow-scripts" });
  document.body.replaceChildren(frame);
  const next = new AppBridge(client, info, { openLinks: {}, serverTools: {} }, { hostContext: { theme: "light" } });
  bridge = next;
  next.onopenlink = async ({ url }) => {
    opened.push(url);
    return {};
  };
  next.addEventListener("sizechange", ({ height }) => {
    frame.style.height = `${height}px`;
  });
  const ready = new Promise((resolve) => next.addEventListener("initialized", resolve));
  await next.connect(new PostMessageTransport(frame.contentWindow as Window, frame.contentWindow as Window));
  frame.src = "/frame";
  await ready;
  return next;
}

/** Calls a tool, and shows its result in the widget that its definition names. */
async function call(name: string, args: Record<string, unknown>) {
  await connected;
  const tool = (await client.listTools()).tools.find((candidate) => candidate.name === name);
  const view = await open(getToolUiResourceUri(tool ?? {}) ?? "");
  await view.sendToolInput({ arguments: args });
  await view.sendToolResult(await client.callTool({ name, arguments: args }));
}

const setTheme = (theme: "light" | "dark") => bridge?.sendHostContextChange({ theme });

Object.assign(window, { host: { call, open: (uri: string) => open(uri).then(() => {}), setTheme, opened } });

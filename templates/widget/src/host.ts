// The widget's side of MCP Apps.

import type { Spec } from "@json-render/core";
import { App, applyDocumentTheme, applyHostStyleVariables, type McpUiHostContext } from "@modelcontextprotocol/ext-apps";
import { inlineImage } from "./address";
import { isBlank, isRow, parse, type Row } from "./data";

export interface Problem {
  message: string;
  hint?: string;
  link?: string;
  suggestions?: string[];
  code?: string;
}

/** Says which of an app's pages a view is. */
export interface PagePlace {
  app_name: string;
  name: string;
  /** The operationId of each page that the viewer has. */
  actions: Record<string, string>;
}

/** What the gateway sends: genui.View. */
export interface View {
  title?: string;
  source?: string;
  spec?: Spec;
  result_id?: string;
  total_bytes?: number;
  error?: Problem;
  page?: PagePlace;
  views?: View[];
  images?: string[];
}

/** A tool's failure. */
export class Failure extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export const problemOf = (error: unknown): Problem =>
  error instanceof Failure ? error.problem : { message: error instanceof Error ? error.message : String(error) };

type ToolResult = Awaited<ReturnType<App["callServerTool"]>>;

/** The user_input of the calls that a widget makes. */
export const actedOn = "The user acted on a widget";

const app = new App({ name: "patchbay", version: "1" });

function bodyOf(result: ToolResult): Row {
  const text = result.content.find((block) => block.type === "text")?.text ?? "";
  try {
    const body = parse(text);
    if (isRow(body)) return body;
  } catch {
    // A host may answer in its own words.
  }
  return { error: { message: text || "The host sent no result." } };
}

function viewOf(result: ToolResult): View {
  const view = (result.structuredContent ?? bodyOf(result)) as View;
  const images = result.content.map((block) => block.type === "image" && `data:${block.mimeType};base64,${block.data}`);
  return { ...view, images: images.filter(inlineImage) };
}

function follow(context: McpUiHostContext | undefined) {
  if (context?.theme) applyDocumentTheme(context.theme);
  if (context?.styles?.variables) applyHostStyleVariables(context.styles.variables);
}

/** Connects to the host, if there is one, and shows each view that it sends. */
export async function connect(show: (view: View) => void) {
  applyDocumentTheme(matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  if (window.parent === window) return;
  app.addEventListener("toolresult", (result) => show(viewOf(result)));
  app.addEventListener("toolcancelled", ({ reason }) => show({ error: { message: "The call was cancelled.", hint: reason } }));
  app.addEventListener("hostcontextchanged", follow);
  await app.connect();
  follow(app.getHostContext());
}

/** Calls one of the gateway's tools through the host, and so as the host's user. */
export async function callTool(name: string, args: Row): Promise<Row> {
  const result = await app.callServerTool({ name, arguments: args });
  const body = bodyOf(result);
  if (result.isError || body.error) throw new Failure((body.error as Problem | undefined) ?? { message: "The call failed." });
  return body;
}

/** Asks for another page of the same app. An argument that is empty is left out. */
export async function fetchPage({ app_name, actions }: PagePlace, name: string, given: Row): Promise<View> {
  if (!Object.hasOwn(actions, name)) throw new Failure({ message: `${app_name} has no page ${name}.` });
  const context = {
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => !isBlank(value))),
    operationId: actions[name],
  };
  const view = viewOf(await app.callServerTool({ name: "run_action_ui", arguments: { app_name, context, user_input: actedOn } }));
  if (view.error) throw new Failure(view.error);
  return view;
}

/** Reads a stored result. A list comes in runs of items, and anything else in pieces of its text. */
export async function readResult(id: string, isText: boolean): Promise<unknown> {
  const pages: unknown[] = [];
  for (let offset: unknown = 0; offset !== undefined; ) {
    const page = await callTool("read_result", { result_id: id, offset });
    pages.push(page.response_content);
    offset = page.next_offset;
  }
  const [first] = pages;
  if (Array.isArray(first)) return pages.flat();
  if (typeof first !== "string") return first;
  return isText ? pages.join("") : parse(pages.join(""));
}

export function openLink(url: string) {
  // A host that refuses has told its user.
  app.openLink({ url }).catch(() => {});
}

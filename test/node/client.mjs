// Does the main job with the official TypeScript SDKs, and prints what came back.
// Usage: node client.mjs v1|v2 URL KEY
//        node client.mjs v1|v2 COMMAND ARGUMENT...
const [version, target, ...rest] = process.argv.slice(2);

const sdk =
  version === "v1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : { ...(await import("@modelcontextprotocol/client")), ...(await import("@modelcontextprotocol/client/stdio")) };

const client = new sdk.Client({ name: "test", version: "1" }, version === "v2" ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(
  target.startsWith("http")
    ? new sdk.StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } })
    : new sdk.StdioClientTransport({ command: target, args: rest }),
);

const call = async (name, args) => JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);

const { tools } = await client.listTools();
const [{ app_name, operationId }] = await call("search_actions", { query: "create a ticket", detail_level: "summary" });
const [{ parameters }] = await call("list_actions", { requests: [{ app_name, operationIds: [operationId] }] });
const { contents } = await client.readResource({ uri: `patchbay://default/apps/${app_name}/actions/${operationId}` });
const result = await call("run_action", {
  app_name,
  user_input: "File a ticket",
  context: { operationId, customer_id: 1, subject: "From the SDK" },
});
console.log(
  JSON.stringify({
    protocol: client.getNegotiatedProtocolVersion?.(),
    instructions: client.getInstructions(),
    tools: tools.map((tool) => tool.name),
    parameters,
    schema: JSON.parse(contents[0].text).input_schema,
    result,
  }),
);
await client.close();

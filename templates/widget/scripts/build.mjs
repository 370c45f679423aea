// Writes dist/. The same sources and lock file always give the same bytes.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";

const maxBytes = 1_000_000;

/** Leaves out shadcn's Select, which src/adapted.tsx replaces. Its components come as one object, which no bundler can trim. */
const withoutSelect = {
  name: "without-select",
  transform: {
    filter: { id: /@json-render\/shadcn\/dist\/index\.mjs$/ },
    handler: (code) => code.replace('import { Select as SelectPrimitive } from "radix-ui";', "const SelectPrimitive = {};"),
  },
};

async function bundle(input) {
  const { output } = await build({
    input,
    plugins: [withoutSelect],
    write: false,
    platform: "browser",
    transform: { target: "es2022", define: { "process.env.NODE_ENV": '"production"' } },
    onLog: (level, log, report) => log.code === "MODULE_LEVEL_DIRECTIVE" || report(level, log),
    output: { format: "iife", minify: true, codeSplitting: false },
  });
  return output[0];
}

/** The licence of each package that is in the page, with each text given once. */
function licenses(modules) {
  const folders = modules.map((id) => id.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]).filter(Boolean);
  const users = new Map();
  for (const folder of [...[...new Set(folders)].sort(), "node_modules/tailwindcss"]) {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    const text = file ? readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r", "").trim() : `License: ${license}`;
    users.set(text, [...(users.get(text) ?? []), name]);
  }
  return [...users].map(([text, names]) => `${names.join(", ")}\n\n${text}\n`).join("\n---\n\n");
}

const run = (command, args, input) => execFileSync(command, args, { input, encoding: "utf8" });

writeFileSync("dist/catalog.json", run(process.execPath, ["-"], (await bundle("scripts/export.ts")).code));
writeFileSync("dist/host.js", (await bundle("src/embed.ts")).code);
writeFileSync("dist/chat.js", (await bundle("src/chat.ts")).code);

const style = run("tailwindcss", ["--input", "src/style.css", "--minify", "--silent"]);
const widget = await bundle("src/main.tsx");
writeFileSync("dist/licenses.txt", licenses(widget.moduleIds));
// Either sequence would change where the HTML parser ends the script.
const script = widget.code.replace(/<(?=\/script|!--)/gi, "\\x3C");
const page = readFileSync("src/index.html", "utf8")
  .replace("<style></style>", () => `<style>${style}</style>`)
  .replace("<script></script>", () => `<script>${script}</script>`);

const bytes = Buffer.byteLength(page);
if (bytes > maxBytes) throw new Error(`the widget has ${bytes} bytes, and the limit is ${maxBytes}`);
writeFileSync("dist/widget.html", page);
console.log(`dist/widget.html: ${bytes} bytes`);

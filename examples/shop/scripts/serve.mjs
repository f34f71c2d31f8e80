// Serves an exported single-page app on loopback: node scripts/serve.mjs FOLDER PORT
import { readFileSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";

const [folder, port] = process.argv.slice(2);
if (!folder || !port) {
  console.error("usage: node scripts/serve.mjs FOLDER PORT");
  process.exit(2);
}

const types = new Map([
  [".html", "text/html; charset=utf-8"],
  [".js", "text/javascript; charset=utf-8"],
  [".css", "text/css; charset=utf-8"],
  [".png", "image/png"],
]);

// Requests are looked up in this table and never touch the disk, so no URL can leave the folder.
const files = new Map(
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [encodeURI(`/${name}`), readFileSync(join(folder, name))]),
);

createServer((request, response) => {
  const [path = "/"] = (request.url ?? "/").split("?");
  // A path with no extension is a route, which the app resolves itself.
  const name = extname(path) === "" ? "/index.html" : path;
  const body = files.get(name);
  if (!body) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": types.get(extname(name)) ?? "application/octet-stream", "cache-control": "no-store" });
  response.end(body);
}).listen(Number(port), "127.0.0.1", () => console.log(`serving ${folder} at http://127.0.0.1:${port}`));

// An upstream for the specs of mcphost.http: bun upstream.js KEY CERTIFICATE. It prints its ports as JSON.
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import net from "node:net";
import tls from "node:tls";
import zlib from "node:zlib";

const stats = { connections: 0, open: 0, stalled: 0, dropped: 0, proxied: [] };
const gates = new Map();
const idle = new Map();
let forgotten = 0;
const MB = 1 << 20;
const compressors = {
  deflate: zlib.deflateSync,
  br: (bytes) => zlib.brotliCompressSync(bytes, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
  raw: zlib.deflateRawSync,
  zstd: zlib.zstdCompressSync,
  identity: (bytes) => bytes,
};

const routes = {
  echo(request, response, query, body) {
    const { method, url, headers } = request;
    response.end(JSON.stringify({ method, url, headers, body, connection: request.socket.number }));
  },
  status: (request, response, query) => response.writeHead(+query.code).end(query.body),
  redirect: (request, response, query) => response.writeHead(+(query.code ?? 302), { location: query.to }).end(),
  loop: (request, response) => response.writeHead(302, { location: "/loop" }).end(),
  raw: (request, response, query) => request.socket.end(query.text),
  bytes: (request, response, query) => response.end(Buffer.alloc(+query.count, "x")),
  stats: (request, response) => response.end(JSON.stringify(stats)),
  // Compresses the request's body, given in hex, or `count` bytes. It sends that `times` over, less the last `cut` bytes.
  compressed(request, response, query, body) {
    const compress = (bytes, name) => (compressors[name.trim()] ?? zlib.gzipSync)(bytes);
    const names = (query.really ?? query.as).toLowerCase().split(",").filter(Boolean);
    const member = names.reduce(compress, body ? Buffer.from(body, "hex") : Buffer.alloc(+query.count, "x"));
    const all = Buffer.concat([...Array(+(query.times ?? 1)).fill(member), Buffer.from(query.then ?? "")]);
    response.writeHead(200, { "content-encoding": query.as }).end(all.subarray(0, all.length - (query.cut ?? 0)));
  },
  transferred(request) {
    const chunk = zlib.gzipSync("xx");
    const head = `HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: gzip, chunked\r\n\r\n`;
    const parts = [head, `${chunk.length.toString(16)}\r\n`, chunk, "\r\n0\r\n\r\n"];
    request.socket.end(Buffer.concat(parts.map((part) => Buffer.from(part))));
  },
  endless(request, response, query) {
    const chunk = query.headers ? `x-filler: ${"x".repeat(1000)}\r\n`.repeat(50) : Buffer.alloc(MB);
    const more = (error) => error || setImmediate(() => request.socket.write(chunk, more));
    request.socket.write(`HTTP/1.1 200 OK\r\n${query.headers ? "" : "\r\n"}`, more);
  },
  stall(request, response, query) {
    stats.stalled++;
    (request.stream ?? request.socket).on("close", () => stats.stalled--);
    if (query.body) response.write(Buffer.alloc(+query.body, "x"));
  },
  drop(request) {
    stats.dropped++;
    request.socket.destroy();
  },
  // The connections so far will close on their next request, as after a failover.
  forget(request, response) {
    forgotten = stats.connections;
    response.end();
  },
  // The servers that are `keeping` connections close them, as at an idle timeout.
  async dismiss(request, response) {
    await Promise.all([...idle].map(([socket, farewell]) => new Promise((sent) => socket.end(farewell, sent))));
    idle.clear();
    response.end();
  },
  // Answers only once `count` requests are waiting together.
  gate(request, response, query) {
    const waiting = [...(gates.get(query.name) ?? []), () => response.end(query.answer)];
    const open = waiting.length >= +query.count;
    gates.set(query.name, open ? [] : waiting);
    if (open) waiting.forEach((answer) => answer());
  },
};

function serve(request, response) {
  const chunks = [];
  const url = new URL(request.url, "http://localhost");
  const route = request.socket.number <= forgotten ? routes.drop : (routes[url.pathname.split("/")[1]] ?? routes.echo);
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => route(request, response, Object.fromEntries(url.searchParams), `${Buffer.concat(chunks)}`));
}

// Answers each request with the number of its connection.
const keeping = (farewell) => (socket) => {
  const number = `${++stats.connections}`;
  idle.set(socket, farewell);
  socket.on("error", () => {}).on("close", () => idle.delete(socket));
  socket.on("data", () => socket.write(`HTTP/1.1 200 OK\r\ncontent-length: ${number.length}\r\n\r\n${number}`));
};

const [key, cert] = process.argv.slice(2).map((path) => fs.readFileSync(path));
const servers = {
  plain: http.createServer(serve),
  other: http.createServer(serve),
  tls: https.createServer({ key, cert }, serve),
  http2: http2.createSecureServer({ key, cert }, serve),
  keeping: net.createServer(keeping("HTTP/1.1 408 Request Timeout\r\ncontent-length: 0\r\n\r\n")),
  keeping_tls: tls.createServer({ key, cert }, keeping("")),
  // Passes bytes on to `http2`, so that a connection can close beneath that protocol.
  relay: net.createServer((socket) => {
    const number = ++stats.connections;
    const onward = net.connect(servers.http2.address().port, "127.0.0.1");
    onward.on("error", () => socket.destroy()).pipe(socket).on("error", () => onward.destroy());
    socket.on("data", (bytes) => (number <= forgotten ? socket.end() : onward.write(bytes)));
    socket.on("close", () => onward.destroy());
  }),
  proxy: http.createServer((request, response) => response.end(`proxy got ${request.url}`)),
};
servers.plain.on("connection", (socket) => {
  socket.number = ++stats.connections;
  stats.open++;
  socket.on("close", () => stats.open--);
});
servers.tls.on("secureConnection", (socket) => (socket.number = ++stats.connections));
servers.proxy.on("connect", (request, socket) => {
  stats.proxied.push(request.url);
  const onward = net.connect(servers.tls.address().port, "127.0.0.1");
  socket.write("HTTP/1.1 200 OK\r\nx-proxy: yes\r\n\r\n");
  socket.on("error", () => onward.destroy()).pipe(onward).on("error", () => socket.destroy()).pipe(socket);
});

const ports = {};
for (const [name, server] of Object.entries(servers)) {
  server.keepAliveTimeout = 0;
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  ports[name] = server.address().port;
}
console.log(JSON.stringify(ports));

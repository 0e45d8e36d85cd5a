// A small Fastify service. Its login takes a JSON body and returns only a session cookie.
import { randomUUID } from "node:crypto";
import cookie from "@fastify/cookie";
import multipart from "@fastify/multipart";
import session from "@fastify/session";
import swagger from "@fastify/swagger";
import swaggerUi from "@fastify/swagger-ui";
import fastify from "fastify";

const [port, user, password] = process.argv.slice(2);
const files = new Map();
const sessions = new Map();

const app = fastify();
await app.register(swagger, { openapi: { info: { title: "Shop", version: "1" } } });
await app.register(swaggerUi);
await app.register(cookie);
await app.register(session, {
  secret: randomUUID(),
  cookie: { secure: false },
  store: new session.MemoryStore(sessions),
});
await app.register(multipart, { attachFieldsToBody: true });

const STRING = { type: "string" };
const account = { type: "object", required: ["login", "password"], properties: { login: STRING, password: STRING } };
app.post("/login", { schema: { body: account } }, async (request, reply) => {
  const { body } = request;
  if (body.login !== user || body.password !== password) return reply.code(401).send({ message: "Wrong password" });
  request.session.user = user;
  return { ok: true };
});

async function onRequest(request, reply) {
  if (!request.session.user) return reply.code(401).send({ message: "Sign in first" });
}

const upload = { type: "object", properties: { file: { type: "string", format: "binary" } } };
const uploadSchema = { consumes: ["multipart/form-data"], body: upload };
// The schema describes the form that is sent. The handler gets a parsed part, which that schema would reject.
app.post("/files", { onRequest, schema: uploadSchema, validatorCompiler: () => () => true }, async ({ body }) => {
  files.set(body.file.filename, await body.file.toBuffer());
  return { name: body.file.filename, type: body.file.mimetype, count: files.size };
});
app.get("/files/:name", { onRequest }, async ({ params }) => files.get(params.name));
app.get("/expire", { schema: { hide: true } }, async () => sessions.clear());

await app.listen({ port: Number(port), host: "127.0.0.1" });

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createTestSpec } from "../support/generate.ts";
import { createPackageGateway, generateMultiApiPackage, generateTwoApis, TOKENS } from "../support/multi-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  STRING_SCHEMA,
  sendMockResponse,
  startMockApiForTest,
} from "../support/test-client.ts";

const { BILLING_TOKEN, DESK_TOKEN } = TOKENS;
const PLACEHOLDER = "__REDACTED_SECRET__";
let packageDirectory;
beforeAll(async () => {
  packageDirectory = await generateTwoApis();
});

const LAYOUTS = {
  "on two origins": undefined,
  "side by side on one origin": ["/billing", "/desk"],
  "with one under the other's path": ["", "/desk"],
  "at the same URL": ["", ""],
};

/** Starts both APIs. The handler receives the URL of `desk` as its third argument. */
async function startApis(layout, handleRequest = () => ({}), settings = {}, options = {}) {
  const handle = (request, response) => handleRequest(request, response, deskUrl);
  const first = await startMockApiForTest(handle);
  const second = layout ? first : await startMockApiForTest(handle);
  const deskUrl = second.url + (layout?.[1] ?? "");
  const baseUrls = { BILLING_BASE_URL: first.url + (layout?.[0] ?? ""), DESK_BASE_URL: deskUrl };
  const gateway = createPackageGateway(packageDirectory, { ...baseUrls, ...TOKENS, ...settings }, options);
  const getDeskRequests = () => second.requests.filter(({ url }) => url.includes("tickets"));
  return { gateway, session: gateway.createSession(), billing: first, getDeskRequests, deskUrl };
}

describe.each(Object.entries(LAYOUTS))("two APIs %s", (_name, layout) => {
  const undeclared = { BILLING_ALLOW_UNDECLARED: "1" };

  test("each get their own credential and their own cookies", async () => {
    const { session, billing, getDeskRequests } = await startApis(layout, ({ url }, response) => {
      if (url.endsWith("/invoices")) response.setHeader("set-cookie", "sid=cookie-of-billing-77aa; Path=/");
      return {};
    });
    for (const name of ["billing.list", "desk.list", "billing.report"]) await session.send({ name });
    expect(billing.requests.at(-1).headers).toMatchObject({
      authorization: `Bearer ${BILLING_TOKEN}`,
      cookie: "sid=cookie-of-billing-77aa",
    });
    expect(getDeskRequests()[0].headers.authorization).toBe(`Bearer ${DESK_TOKEN}`);
    expect(JSON.stringify(getDeskRequests())).not.toMatch(/billing-/);
  });

  test.each([302, 307])("do not follow a %i from one to the other", async (status) => {
    const redirect = (_request, response, desk) => sendMockResponse(response, status, { location: `${desk}/tickets` });
    const { session, getDeskRequests } = await startApis(layout, redirect, undeclared);
    expect((await session.send({ name: "billing.list" })).failure).toMatch(/^api\.billing\.list failed.*not followed/);
    expect(getDeskRequests()).toEqual([]);
  });

  test("do not follow a next link or a Location from one to the other", async () => {
    const { session, getDeskRequests, deskUrl } = await startApis(layout, (_request, response, desk) =>
      sendMockResponse(response, 200, { link: `<${desk}/tickets>; rel="next"`, location: `${desk}/tickets` }, [
        { id: 1 },
      ]),
    );
    await session.send({ name: "billing.list", page: {} });
    const next = await session.send({ name: "billing.list", page: { link: `${deskUrl}/tickets` } });
    const located = await session.send({ name: "billing.request", args: { path: `${deskUrl}/tickets` } });
    for (const { failure } of [next, located]) expect(failure).toMatch(/outside|another API/);
    expect(getDeskRequests()).toEqual([]);
  });

  test("are not reached through each other's request method", async () => {
    const { session, getDeskRequests, deskUrl } = await startApis(layout, undefined, undeclared);
    const { failure } = await session.send({ name: "billing.request", args: { path: `${deskUrl}/tickets` } });
    expect(failure).toMatch(/^api\.billing\.\w+ was not sent/);
    expect(getDeskRequests()).toEqual([]);
  });
});

test("a path value cannot lead into an API that is nested under this API's URL", async () => {
  const { session, getDeskRequests } = await startApis(["", "/desk"]);
  for (const section of ["desk", "DESK"]) {
    const { failure } = await session.send({ name: "billing.inSection", args: { section } });
    expect(failure).toMatch(/belongs to another API.*Use api\.desk/);
  }
  expect(getDeskRequests()).toEqual([]);
  expect(await session.send({ name: "billing.inSection", args: { section: "old" } })).toMatchObject({ status: 200 });
});

test.each([200, 500])(
  "a %i from one API redacts the credential of another that has not been called",
  async (status) => {
    const { session } = await startApis(undefined, (_request, response) =>
      sendMockResponse(response, status, { "x-seen": DESK_TOKEN }, { desk: DESK_TOKEN, billing: BILLING_TOKEN }),
    );
    for (const name of ["billing.list", "desk.list"]) {
      const reply = JSON.stringify(await session.send({ name }));
      expect(reply).toContain(PLACEHOLDER);
      expect(reply).not.toMatch(/-secret-/);
    }
  },
);

describe("a token that another program supplies", () => {
  const TOKEN = "supplied-7c41e9b2d6";
  const formatCatCommand = (file) => `"${process.execPath}" -p "fs.readFileSync(process.argv[1], 'utf8')" "${file}"`;
  const callBilling = async (gateway) =>
    JSON.parse((await gateway.createSession().send({ name: "billing.list" })).body);

  async function setUp(createSettings) {
    const FILES = createTempDirectory();
    const file = join(FILES, "token.txt");
    const settings = { FILES, DESK_TOKEN: "", ...createSettings(file) };
    return { file, ...(await startApis(undefined, () => [TOKEN], settings)) };
  }
  const setUpCommand = () => setUp((file) => ({ DESK_TOKEN_COMMAND: formatCatCommand(file) }));

  test("is redacted from another API's response before its own API is called", async () => {
    const { file, gateway } = await setUpCommand();
    writeFileSync(file, TOKEN);
    expect(await callBilling(gateway)).toEqual([PLACEHOLDER]);
  });

  test("is redacted from a file before any API is called", async () => {
    const { file, session } = await setUpCommand();
    writeFileSync(file, TOKEN);
    expect((await session.send({ name: "files/readText", args: { path: "token.txt" } })).body).toBe(PLACEHOLDER);
  });

  test("does not fail another API's calls while its command fails", async () => {
    const { gateway } = await setUp(() => ({ DESK_TOKEN_COMMAND: "exit 1" }));
    expect(await callBilling(gateway)).toEqual([TOKEN]);
  });

  test("is redacted after its file has changed", async () => {
    const { file, gateway } = await setUp((file) => {
      writeFileSync(file, DESK_TOKEN);
      return { DESK_TOKEN, DESK_TOKEN_FILE: file };
    });
    writeFileSync(file, TOKEN);
    expect(await callBilling(gateway)).toEqual([PLACEHOLDER]);
  });
});

test("one API's session cookie and its hook's token are redacted in another's response to a later program", async () => {
  const hooks = `export function beforeRequest(request) {
    if (request.api === "billing") request.headers["x-api-key"] = "hooked-key-93d1c6b0";
  }`;
  const handleRequest = (_request, response) => {
    if (_request.url === "/tickets") return ["hooked-key-93d1c6b0", "d41f7a20c9be4e55"];
    response.setHeader("set-cookie", "sessionid=d41f7a20c9be4e55; HttpOnly");
    return {};
  };
  const { gateway, session, billing, getDeskRequests } = await startApis(undefined, handleRequest, {}, { hooks });
  await session.send({ name: "billing.list" });
  expect(JSON.parse((await gateway.createSession().send({ name: "desk.list" })).body)).toEqual([
    PLACEHOLDER,
    PLACEHOLDER,
  ]);
  expect(billing.requests[0].headers["x-api-key"]).toBe("hooked-key-93d1c6b0");
  expect(getDeskRequests()[0].headers["x-api-key"]).toBeUndefined();
});

test.each(["request.headers.authorization = `Bearer ${token}`", 'request.url.searchParams.set("api_key", token)'])(
  "a hook that sends its token to every API is rejected: %s",
  async (statement) => {
    const hooks = `const token = "hooked-key-93d1c6b0"; export function beforeRequest(request) { ${statement}; }`;
    const { session, getDeskRequests } = await startApis(undefined, undefined, {}, { hooks });
    expect((await session.send({ name: "desk.list" })).failure).toMatch(/without reading request\.api/);
    expect(getDeskRequests()).toEqual([]);
  },
);

test("a hook that adds no secret need not read request.api", async () => {
  const hooks = 'export function beforeRequest({ headers }) { headers["x-team"] = "sales"; }';
  const { session, getDeskRequests } = await startApis(undefined, undefined, {}, { hooks });
  await session.send({ name: "desk.list" });
  expect(getDeskRequests()[0].headers["x-team"]).toBe("sales");
});

test("a file is read without any API's credential, and a secret's file is inaccessible", async () => {
  const FILES = createTempDirectory();
  writeFileSync(join(FILES, "notes.txt"), `${BILLING_TOKEN} ${DESK_TOKEN}`);
  writeFileSync(join(FILES, "desk.txt"), DESK_TOKEN);
  const { session } = await startApis(undefined, undefined, { FILES, DESK_TOKEN_FILE: join(FILES, "desk.txt") });
  const read = (path) => session.send({ name: "files/readText", args: { path } });
  expect((await read("notes.txt")).body).toBe(`${PLACEHOLDER} ${PLACEHOLDER}`);
  expect((await read("desk.txt")).failure).toMatch(/^files\.readText failed/);
});

test("a hook receives the API's name at login, and after each response", async () => {
  const loginOperation = {
    requestBody: createRequestBody({
      "application/json": createObjectSchema({ username: STRING_SCHEMA, password: STRING_SCHEMA }),
    }),
    ...createResponses(createObjectSchema({ token: STRING_SCHEMA })),
  };
  const spec = createTestSpec(createPaths({ "signIn POST /login": loginOperation, "list GET /items": {} }));
  const loginPackage = await generateMultiApiPackage({ shop: [spec, "--login", "POST /login"], depot: spec });
  const hooks = `let last = "none";
    export function beforeRequest(request) { request.headers["x-for"] = request.api + " after " + last; }
    export function afterResponse(_response, request) { last = request.api; }`;
  const { url, requests } = await startMockApiForTest(() => ({ token: "issued-to-the-shop-58c2" }));
  const settings = { SHOP_BASE_URL: url, SHOP_USERNAME: "ann", SHOP_PASSWORD: "pw", DEPOT_BASE_URL: url };
  const session = createPackageGateway(loginPackage, settings, { hooks }).createSession();
  for (const name of ["shop.list", "depot.list"]) await session.send({ name });
  expect(requests.map(({ headers }) => [headers["x-for"], headers.authorization])).toEqual([
    ["shop after none", undefined],
    ["shop after none", "Bearer issued-to-the-shop-58c2"],
    ["depot after shop", undefined],
  ]);
});

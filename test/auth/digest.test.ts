import { hash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { createParameter, createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const USER = { USERNAME: "grace", PASSWORD: "päss:word-77" };
const DIGEST = { type: "http", scheme: "Digest" };
const BASIC = { type: "http", scheme: "basic" };
const OPERATIONS = { "read GET /meters": { parameters: [createParameter("query", "q")] }, "write POST /meters": {} };

/** Verifies Digest credentials, and rejects a repeated nonce count. */
function createDigestApi({ algorithm = "MD5", qop = "auth", otherChallenges = "" } = {}) {
  const state = { nonce: "n,1", writeCount: 0, rateLimitCount: 0 };
  const usedCounts = new Set();
  const hashName = { MD5: "md5", "SHA-256": "sha256", "SHA-512-256": "sha512-256" }[algorithm.replace("-sess", "")];
  const computeHash = (text) => hash(hashName, text);
  function isAuthorized({ method, url, headers }) {
    const pairs = [...(headers.authorization ?? "").matchAll(/(\w+)=(?:"([^"]*)"|([^,]*))/g)];
    const fields = Object.fromEntries(pairs.map(([, name, quoted, bare]) => [name, quoted ?? bare]));
    let secret = computeHash(`${fields.username}:Meters, west:${USER.PASSWORD}`);
    if (algorithm.endsWith("-sess")) secret = computeHash(`${secret}:${state.nonce}:${fields.cnonce}`);
    const clientPart = qop ? `${fields.nc}:${fields.cnonce}:auth:` : "";
    const expected = computeHash(`${secret}:${state.nonce}:${clientPart}${computeHash(`${method}:${url}`)}`);
    if (fields.response !== expected || fields.uri !== url || fields.opaque !== "o1") return false;
    const count = `${state.nonce} ${fields.nc}`;
    return !qop || (!usedCounts.has(count) && usedCounts.add(count));
  }
  function respond(request, response) {
    if (!isAuthorized(request)) {
      const challenge = `Digest realm="Meters, west", nonce="${state.nonce}", opaque="o1", algorithm=${algorithm}`;
      const header = otherChallenges + challenge + (qop && `, qop="${qop}"`);
      return sendMockResponse(response, 401, { "www-authenticate": header });
    }
    if (state.rateLimitCount-- > 0) return sendMockResponse(response, 429);
    if (request.method === "POST") state.writeCount++;
    return { echo: request.headers.authorization };
  }
  return Object.assign(state, { respond });
}

function createClient(respond, securitySchemes = { meter: DIGEST }, settings = USER, model = {}) {
  const security = Object.keys(securitySchemes).map((name) => ({ [name]: [] }));
  return createTestClient(OPERATIONS, {
    respond,
    settings,
    model,
    spec: { security, components: { securitySchemes } },
  });
}

const listSentSchemes = (requests) => requests.map(({ headers }) => headers.authorization?.split(" ")[0]);

describe("Digest", () => {
  it.each([
    { algorithm: "MD5" },
    { algorithm: "MD5", qop: "" },
    { algorithm: "MD5-sess", qop: "auth-int, auth" },
    { algorithm: "SHA-512-256" },
    { algorithm: "SHA-256", otherChallenges: 'Basic realm="x", Digest realm="weak", nonce="z", algorithm=MD5, ' },
  ])("answers the challenge %j, and reuses it", async (options) => {
    const { api, requests } = await createClient(createDigestApi(options).respond);
    await api.read({ q: "a b" });
    await api.write();
    expect(listSentSchemes(requests)).toEqual([undefined, "Digest", "Digest"]);
  });

  it("applies each concurrent write once after the nonce has expired", async () => {
    const app = createDigestApi();
    const { api } = await createClient(app.respond);
    await api.read();
    app.nonce = "n2";
    await Promise.all([api.write(), api.write(), api.write()]);
    expect(app.writeCount).toBe(3);
  });

  it("uses a new nonce count for a retry", async () => {
    const app = Object.assign(createDigestApi(), { rateLimitCount: 1 });
    await (await createClient(app.respond)).api.write();
    expect(app.writeCount).toBe(1);
  });

  it("takes TOKEN as the password of USERNAME", async () => {
    const settings = { USERNAME: USER.USERNAME, TOKEN: USER.PASSWORD };
    const { api, requests } = await createClient(createDigestApi().respond, undefined, settings);
    await api.read();
    expect(listSentSchemes(requests)).toEqual([undefined, "Digest"]);
  });

  it("redacts the client nonce of an echoed header", async () => {
    const { api } = await createClient(createDigestApi().respond);
    expect((await api.read()).echo).toContain('cnonce="__REDACTED_SECRET__');
  });

  it("tries a wrong password once", async () => {
    const { api, requests } = await createClient(createDigestApi().respond, undefined, { ...USER, PASSWORD: "other" });
    await getRejection(api.read());
    await getRejection(api.read());
    expect(listSentSchemes(requests)).toEqual([undefined, "Digest"]);
  });

  it("is preferred to a declared Basic", async () => {
    const { api, requests } = await createClient(createDigestApi().respond, { pair: BASIC, meter: DIGEST });
    await api.read();
    expect(listSentSchemes(requests)).toEqual([undefined, "Digest"]);
  });

  it("rejects a name:password token", async () => {
    await expect(
      createClient(undefined, undefined, { TOKEN: "grace:pw" }).then(({ api }) => api.read()),
    ).rejects.toThrow("TEST_MCP_USERNAME and TEST_MCP_PASSWORD");
  });

  it("is not replaced by a JSON body in a login operation", async () => {
    const spec = { components: { securitySchemes: { meter: DIGEST } } };
    const operations = { ...OPERATIONS, "logIn POST /session": { security: [{ meter: [] }] } };
    await expect(createTestClient(operations, { spec, model: { login: "logIn" } })).rejects.toThrow('scheme "meter"');
  });
});

describe("Basic", () => {
  const requireBasic = ({ headers }, response) =>
    headers.authorization ? {} : sendMockResponse(response, 401, { "www-authenticate": 'Basic realm="x"' });

  it.each(["digest", "negotiate", "ntlm", "scram-sha-256"])("never replaces a declared %s", async (scheme) => {
    const { api, requests } = await createClient(requireBasic, { strong: { type: "http", scheme } });
    expect((await getRejection(api.read())).message).toContain("hooks.js");
    expect(listSentSchemes(requests)).toEqual([undefined]);
  });

  it.each([
    ["it is declared beside Digest", { meter: DIGEST, pair: BASIC }, {}],
    ["it is declared beside Negotiate", { kerberos: { type: "http", scheme: "negotiate" }, pair: BASIC }, {}],
    ["AUTH_SCHEME selects it", { meter: DIGEST }, { AUTH_SCHEME: "basic" }],
  ])("is sent if %s", async (_name, schemes, settings) => {
    const { api, requests } = await createClient(requireBasic, schemes, { ...USER, ...settings });
    await api.read();
    expect(listSentSchemes(requests).at(-1)).toBe("Basic");
  });
});

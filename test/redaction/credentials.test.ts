import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { REDACTION_PLACEHOLDER, Redactor } from "../../templates/runtime/redaction/redactor.ts";
import { createTestClient } from "../support/test-client.ts";

const KEY = "9f8c2e71b04d4a6bb3e5d7a1";
const UUID = "3f2b8c1e-77aa-4d10-9c55-0e6f1b2a4d99";

function createRedactor(secret) {
  const redactor = new Redactor();
  redactor.addSecret(secret);
  return redactor;
}

/** Returns what a program receives when the API responds with `echoed`. */
async function readEchoedValue(settings, echoed, hooks = undefined) {
  const { api } = await createTestClient({ "read GET /at": {} }, { settings, hooks, respond: () => ({ echoed }) });
  return (await api.read()).echoed;
}

describe("a key inside a structured token", () => {
  it.each([
    `Player Client="Living room set", Token="${KEY}"`,
    `Token token=${KEY}`,
    `ann@shop.test:${KEY}`,
    `17|${KEY}`,
    `robot@pam!ci-id=${KEY}`,
    `MK.first-part.${KEY}`,
    `{"key": "${KEY}"}`,
    `Basic ${btoa(`ann:${KEY}`)}`,
  ])("is redacted separately: %s", async (TOKEN) => {
    expect(await readEchoedValue({ TOKEN }, KEY)).toBe(REDACTION_PLACEHOLDER);
  });

  it("leaves the token's names and ids visible", async () => {
    const ids = ["kitchen-tablet-app", "7b1d90aa35c2e8f4", "annabelle@shop.test"];
    const TOKEN = `Player Client="${ids[0]}", DeviceId="${ids[1]}", User="${ids[2]}", Token="${KEY}"`;
    expect(await readEchoedValue({ TOKEN }, ids)).toEqual(ids);
  });
});

describe("a configured header", () => {
  it.each([
    ["X-Stage", "preproduction-west", false],
    ["X-Gateway-Host", "weather7k2m9x4q1z.gateway.test", false],
    ["X-Ledger", "400123456789012", false],
    ["X-Account-Id", KEY, false],
    ["X-Author", "Annabelle Smithson", false],
    ["X-Api-Key", "correct-horse-battery", true],
    ["X-Magic", KEY, true],
    ["X-Magic", "live_Zk3Qp9Xw2LmA", true],
    ["X-Squad", UUID, false],
    ["X-Keyspace-Id", KEY, false],
    ["X-Keyword", "quarterly-report", false],
    ["X-Session-Mode", "read-committed", false],
    ["X-Auth-Provider", "corporate-directory", false],
    ["X-Assessment", UUID, false],
    ["Idempotency-Key", UUID, false],
    ["X-Server-Token", UUID, true],
    ["X-Access", UUID, true],
    ["X-Api-Key-Staging", UUID, true],
    ["X-Session-Id", UUID, true],
    ["X-Auth-Code", "correct-horse-battery", true],
    ["X-Masterkey", "correct-horse-battery", true],
  ])("%s: %s is secret: %s", async (name, value, secret) => {
    expect(await readEchoedValue({ HEADERS: JSON.stringify({ [name]: value }) }, value)).toBe(
      secret ? REDACTION_PLACEHOLDER : value,
    );
  });

  it("that lists cookies has only their secrets redacted", async () => {
    const HEADERS = JSON.stringify({ Cookie: `depot=northern-warehouse; sid=${UUID}; zx=${KEY}` });
    expect(await readEchoedValue({ HEADERS }, ["northern-warehouse", UUID, KEY])).toEqual([
      "northern-warehouse",
      REDACTION_PLACEHOLDER,
      REDACTION_PLACEHOLDER,
    ]);
  });

  it("follows SECRET_HEADERS and PLAIN_HEADERS, also if a hook adds it", async () => {
    const HEADERS = JSON.stringify({ "X-Stage": "preproduction-west", "X-Project-Key": "WEBSITE-REDESIGN" });
    const settings = { HEADERS, SECRET_HEADERS: "x-stage, X-Door", PLAIN_HEADERS: "X-Project-Key" };
    const hooks = "export function beforeRequest({ headers }) { headers['x-door'] = 'open-sesame-now'; }";
    const echoed = ["preproduction-west", "WEBSITE-REDESIGN", "open-sesame-now"];
    expect(await readEchoedValue(settings, echoed, hooks)).toEqual([
      REDACTION_PLACEHOLDER,
      "WEBSITE-REDESIGN",
      REDACTION_PLACEHOLDER,
    ]);
  });

  it("does not break JSON that contains it as a number", async () => {
    expect(await readEchoedValue({ HEADERS: '{"X-Api-Key":"400123456789012"}' }, [400123456789012, 7])).toEqual([
      REDACTION_PLACEHOLDER,
      7,
    ]);
  });
});

describe("an encoded secret", () => {
  const secret = "s3cr?t>>value~with???signs";
  const redactor = createRedactor(secret);
  const encodings = {
    base64: (bytes) => bytes.toString("base64"),
    base64url: (bytes) => bytes.toString("base64url"),
    wrapped: (bytes) => bytes.toString("base64").replace(/.{60}(?=.)/g, "$&\n"),
    hexadecimal: (bytes) => bytes.toString("hex"),
  };

  it.each(Object.keys(encodings))("is redacted at any offset in %s, which is otherwise unchanged", async (name) => {
    const paddingBytes = fc.uint8Array({ maxLength: 120, size: "max" });
    const property = fc.property(paddingBytes, paddingBytes, (before, after) => {
      const encodeJson = (...parts) =>
        JSON.stringify([`a\n ${encodings[name](Buffer.concat(parts))}`]).replaceAll("/", "\\/");
      expect(JSON.parse(redactor.redact(encodeJson(before, Buffer.from(secret), after)))).toEqual([
        `a\n ${REDACTION_PLACEHOLDER}`,
      ]);
      expect(redactor.redact(encodeJson(before, after))).toBe(encodeJson(before, after));
    });
    await fc.assert(property, { seed: 7, numRuns: 300 });
  });

  it("is found in bytes as UTF-8, as UTF-16 and in base64", () => {
    const accented = "clé-secrète-4711";
    const variants = [
      Buffer.from(accented),
      Buffer.from(accented, "utf16le"),
      Buffer.from(accented, "utf16le").swap16(),
    ];
    for (const variant of [...variants, Buffer.from(variants[0].toString("base64"))]) {
      expect(createRedactor(accented).containsSecret(Buffer.concat([Buffer.from([0xff, 0]), variant]))).toBe(true);
    }
    expect(createRedactor(accented).containsSecret(Buffer.from("clé-publique-4711"))).toBe(false);
  });
});

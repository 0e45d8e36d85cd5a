import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createFileTestClient } from "../support/files.ts";
import { createTestClient, sendMockResponse } from "../support/test-client.ts";

const UUID = "6a0c54de-19b7-4f3a-8d62-c4e07b915f28";
const RANDOM = "q7Xk2LmP9vT4sB8nW3zR6yHd";

async function readValueBesideCookie(name, value, attributes = "") {
  const respond = (_request, response) =>
    sendMockResponse(response, 200, { "set-cookie": `${name}=${encodeURIComponent(value)}${attributes}` }, { value });
  const { api } = await createTestClient({ "read GET /at": {} }, { respond });
  return (await api.read()).value;
}

test.each([
  ["assessment", UUID],
  ["possessionId", RANDOM],
  ["businessid", UUID],
  ["remember_login", "marguerite@shop.test"],
  ["remember_project", UUID],
  ["session_user_id", UUID],
  ["session_timezone", "America/Los_Angeles"],
  ["auth_return_to", `/orders/${UUID}`],
  ["identity_provider", "corporate-directory"],
  ["last_keyword", "standing desks"],
  ["sort_key", "created_at_descending"],
  ["cookie_consent", "necessary,analytics"],
])("data that equals the cookie %s is not redacted", async (name, value) => {
  expect(await readValueBesideCookie(name, value)).toBe(value);
});

test.each([
  ["PHPSESSID", RANDOM],
  ["ASP.NET_SessionId", "lowercaseonlysession"],
  ["ASPSESSIONIDQCSTRDAB", "KJHGFDSAPOIUYTREWQMNBVCX"],
  ["SSESS4be1c07d", RANDOM],
  ["connect.sid", `s:${RANDOM}.${RANDOM}`],
  ["_shop_session", UUID],
  ["SAPISID", RANDOM],
  ["MMAUTHTOKEN", RANDOM],
  ["remember_me", UUID],
  ["remember_web_59ba36ad", RANDOM],
  [".AspNetCore.Identity.Application", RANDOM],
  [".AspNetCore.Cookies", RANDOM],
  ["device_key", UUID],
  ["session_staging", UUID, "; HttpOnly"],
])("the cookie %s is redacted", async (name, value, attributes = "") => {
  expect(await readValueBesideCookie(name, value, attributes)).toBe("__REDACTED_SECRET__");
});

test("a download that contains the IDs in a cookie and a header is saved unchanged", async () => {
  const csv = `${RANDOM},${UUID}\n`;
  const headers = { "content-type": "text/csv", "set-cookie": `reassessment_id=${RANDOM}` };
  const { api, directory } = await createFileTestClient(
    {},
    {
      respond: (_request, response) => sendMockResponse(response, 200, headers, csv),
      settings: { HEADERS: JSON.stringify({ "X-Branch": UUID }) },
    },
  );
  await api.report({}, { saveTo: "report.csv" });
  expect(readFileSync(join(directory, "report.csv"), "utf8")).toBe(csv);
});

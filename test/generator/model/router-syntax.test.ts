import { expect, test } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";

const CASES = [
  ["/a/{id:int}", "7", "/a/7"],
  ["/a/{id:guid}", "f-0", "/a/f-0"],
  ["/b/{id?}", "x/y", "/b/x%2Fy"],
  ["/c/{id:[0-9]{1,5}}/d", "12", "/c/12/d"],
  ["/e/{id:.+}", "a.txt", "/e/a.txt"],
  ["/f/{id:path}", "x/y", "/f/x/y"],
  ["/g/*id", "x/y", "/g/x/y"],
  ["/h/:id(.:format)", "1", "/h/1"],
  ["/v1/{id=shelves/*}", "shelves/1", "/v1/shelves/1"],
  ["/v1/{id=shelves/*/books/*}", "shelves/1/books/2", "/v1/shelves/1/books/2"],
];

test("a path in a router's own syntax takes its parameter by name, and is sent to the expected URL", async () => {
  const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }];
  const paths = CASES.map(([path], index) => [path, { get: { operationId: `get${index}`, parameters } }]);
  const api = await startMockApi();
  const server = await connectPackage(await generateTestPackage(createTestSpec(Object.fromEntries(paths))), {
    BASE_URL: api.url,
  });
  try {
    const calls = CASES.map(([, id], index) => `await api.get${index}({ id: "${id}" });`);
    expect(await server.evaluate(`async () => { ${calls.join("")} return 1 }`)).toBe(1);
    expect(api.requests.map(({ url }) => url)).toEqual(CASES.map(([, , url]) => url));
  } finally {
    await server.close();
    await api.close();
  }
});

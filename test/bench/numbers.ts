// npm run bench:numbers: a 16 MB response of prices such as 12.50 against one of prices such as 12.25.
import assert from "node:assert/strict";
import { createTestSpec, generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { getPercentile, measureDuration, measurePeakMemory, printHeader, printRow } from "./measure.ts";

const ROW_COUNT = 1_000_000;
const MAX_RATIO = 1.5;
const RUN_COUNT = Number(process.argv[2] ?? 5);

let responseBody;
const mock = await startMockApi((_, response) => {
  response.writeHead(200, { "content-type": "application/json" });
  response.end(responseBody);
});
const directory = await generateTestPackage(createTestSpec({ "/prices": { get: { operationId: "prices" } } }));

/** Sampling memory takes CPU time, so each `metric` is measured on a server of its own. */
async function measureResponse(fraction, metric) {
  const rows = Array.from({ length: ROW_COUNT }, (_, index) => `{"price":${10 + (index % 90)}.${fraction}}`);
  responseBody = Buffer.from(`[${rows}]`);
  const server = await connectPackage(directory, { BASE_URL: mock.url });
  await server.callTool("execute", { code: "return 1" });
  const readPrices = async () => {
    const { content } = await server.callTool("execute", {
      code: 'return (await api.request({ path: "/prices" })).length',
    });
    assert.equal(content[0].text, String(ROW_COUNT));
  };
  const value = await (metric === "memoryMb"
    ? measurePeakMemory(server.pid, readPrices, 20)
    : measureDuration(readPrices));
  await server.close();
  return value;
}

printHeader("Median", "12.25", "12.50", "Ratio");
for (const metric of ["durationMs", "memoryMb"]) {
  const samples = { 25: [], 50: [] };
  for (let run = 0; run < RUN_COUNT; run++) {
    for (const fraction of [25, 50]) samples[fraction].push(await measureResponse(fraction, metric));
  }
  const [baseline, trailingZero] = [25, 50].map((fraction) => getPercentile(samples[fraction], 0.5));
  printRow(metric, baseline, trailingZero, (trailingZero / baseline).toFixed(2));
  if (!(trailingZero / baseline <= MAX_RATIO)) process.exitCode = 1;
}
await mock.close();

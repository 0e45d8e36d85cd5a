// Lets a model with a shell perform the trial's tasks through a package generated from specs/hatchery.yaml.
// Usage: node test/bench/trial/serve.ts <package directory> <report.json>
// Prints the model's prompt, and exits when the model has submitted its answers.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { startMockApi } from "../../support/mock-api.ts";
import { TASKS } from "./tasks.ts";
import { startTrial } from "./trial.ts";

const [packageDirectory, reportFile] = process.argv.slice(2);
if (!reportFile) throw new Error("Usage: node test/bench/trial/serve.ts <package directory> <report.json>");
const trial = await startTrial(resolve(packageDirectory));

async function finishTrial(text) {
  const lines = text.split("\n");
  const getAnswer = (number) => lines.find((line) => line.startsWith(`${number}:`))?.replace(/^\d+:/, "") ?? "";
  const report = await trial.finish(TASKS.map((_, index) => getAnswer(index + 1)));
  writeFileSync(reportFile, JSON.stringify(report, null, 2));
  console.log(JSON.stringify(report.totals));
}

const controlServer = await startMockApi(async ({ url, body }, response) => {
  if (url.startsWith("/call/"))
    return response.end(`${await trial.callTool(url.slice("/call/".length), String(body))}\n`);
  if (url === "/tools") return response.end(`${trial.formatTools()}\n`);
  if (url !== "/answers") return response.writeHead(404).end("Use /tools, /call/<tool> or /answers.\n");
  await finishTrial(String(body));
  return response.end("The trial is over.\n", controlServer.close);
});

const curl = `curl -s --noproxy 127.0.0.1 ${controlServer.url}`;
console.log(`You have an MCP server's tools, which you reach with the three commands below. Use nothing else, and read no file.
Read the tools' descriptions first:
  ${curl}/tools
Call a tool by its name, with its code argument on standard input:
  ${curl}/call/<tool> --data-binary @- <<'END'
  async () => …
  END
Do these tasks in order, each as if a user had just asked for it alone:
${TASKS.map(({ text }, index) => `  ${index + 1}. ${text}`).join("\n")}
Then send your answers once, a line for each task in the form "4: your answer", with numbers in digits:
  ${curl}/answers --data-binary @-`);

// One trial: a package's server, a real MCP client and a new hatchery, with the model's token usage.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { getPackageBin } from "../../support/generate.ts";
import { connectCommand } from "../../support/mcp.ts";
import { startHatchery } from "./hatchery.ts";
import { TASKS } from "./tasks.ts";

const countTextTokens = (text) => countTokens(text, { disallowedSpecial: new Set() });

export async function startTrial(packageDirectory) {
  const hatchery = await startHatchery();
  const { envPrefix } = JSON.parse(readFileSync(join(packageDirectory, "data/manifest.json"), "utf8"));
  const env = { [`${envPrefix}BASE_URL`]: hatchery.url };
  const server = await connectCommand({ command: process.execPath, args: [getPackageBin(packageDirectory)], env });
  const listing = await server.client.listTools();
  const instructions = server.client.getInstructions() ?? "";
  const transcript = [];

  /** Returns the text that a host would present to the model. */
  function formatTools() {
    return [instructions, ...listing.tools.map(({ name, description }) => `## Tool: ${name}\n${description}`)].join(
      "\n\n",
    );
  }

  async function callTool(tool, code) {
    const toErrorResult = (error) => ({ content: [{ text: error.message }], isError: true });
    const { content, isError } = await server.call(tool, code).catch(toErrorResult);
    const output = content.map((block) => block.text ?? `[${block.type}]`).join("\n");
    transcript.push({ tool, code, output, isError });
    return isError ? `(error)\n${output}` : output;
  }

  /** Ends the trial. `answers` has one string per task. */
  async function finish(answers) {
    await Promise.all([server.close(), hatchery.close()]);
    const failed = TASKS.flatMap(({ isDone }, index) => (isDone(answers[index] ?? "", hatchery.data) ? [] : index + 1));
    const tokens = {
      descriptions: countTextTokens(instructions + JSON.stringify(listing)),
      programs: countTextTokens(transcript.map(({ code }) => code).join("\n")),
      outputs: countTextTokens(transcript.map(({ output }) => output).join("\n")),
    };
    const totals = {
      done: TASKS.length - failed.length,
      failed,
      calls: transcript.length,
      errors: transcript.filter(({ isError }) => isError).length,
      tokens: { ...tokens, all: tokens.descriptions + tokens.programs + tokens.outputs },
    };
    return { totals, answers, transcript };
  }

  return { formatTools, callTool, finish };
}

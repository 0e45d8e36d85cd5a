import { runGeneratorCli } from "./run.ts";

process.exitCode = await runGeneratorCli(process.argv.slice(2));

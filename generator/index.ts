export { findPackages } from "./config/config.ts";
export type { ApiConfig, ApiOptions, Config, GenerateOptions as Options, Stage } from "./config/options.ts";
export { generate } from "./generate.ts";
export type { Changes, OperationChange } from "./release/change.ts";
export { formatChangesAsMarkdown, formatChangesAsText } from "./release/format.ts";
export type { ApiReport, Report } from "./report.ts";
export { InputError, InstallError } from "./shared/errors.ts";
export type { Detail, Level, Warning } from "./shared/types.ts";

import { MB } from "../../templates/runtime/core/utils/bytes.ts";
import { InputError } from "../shared/errors.ts";

/** Applies to the total size of a spec's files. */
export const MAX_SPEC_BYTES: number = 256 * MB;
export const MAX_SPEC_FILE_COUNT = 20_000;
export const MAX_SPEC_DEPTH = 256;
export const DOWNLOAD_TIMEOUT_SECONDS = 120;
/** The maximum size that alias expansion may add to a YAML file. */
export const MAX_ALIASED_BYTES: number = 16 * MB;

/** Aborts the run, even if it comes from a file that no operation references. */
export class SpecLimitError extends InputError {}

export function createSpecSizeError(label: string): SpecLimitError {
  return new SpecLimitError(`${label} makes the spec exceed the size limit of ${MAX_SPEC_BYTES / MB} MB.`);
}

export function createSpecDepthError(label: string): SpecLimitError {
  return new SpecLimitError(`${label} is nested deeper than the limit of ${MAX_SPEC_DEPTH} levels.`);
}

export function createAliasLimitError(label: string): SpecLimitError {
  const limit = `${MAX_ALIASED_BYTES / MB} MB`;
  return new SpecLimitError(`The YAML aliases in ${label} exceed the limit of ${limit}. Share large parts with $ref.`);
}

import anyAscii from "any-ascii";
import validate from "validate-npm-package-name";
import { SETTING_NAMES } from "../../templates/runtime/core/settings/definitions.ts";
import { RESERVED_TYPE_NAMES } from "../../templates/runtime/core/types/text.ts";
import { createWordSet } from "../../templates/runtime/core/utils/text.ts";
import { InputError } from "../shared/errors.ts";

const MAX_STEM_LENGTH = 60;

export function derivePackageName(title: string): string {
  const words = anyAscii(title).toLowerCase().replaceAll("'", "");
  const stem = words.replace(/[^a-z0-9]+/g, "-").slice(0, MAX_STEM_LENGTH);
  return `${stem.replace(/^-|-$/g, "") || "api"}-mcp`;
}

export function getPackageNameError(name: string): string | undefined {
  const { errors = [], warnings = [] } = validate(name);
  // npm is more permissive, but the name is also used as a directory name and in shell commands.
  const shellErrors = /^(@[a-z0-9][\w.-]*\/)?[a-z0-9][\w.-]*$/.test(name) ? [] : ["use letters, digits, - _ and ."];
  return [...errors, ...warnings, ...shellErrors][0];
}

export function assertValidPackageName(name: string): void {
  const error = getPackageNameError(name);
  if (error) throw new InputError(`"${name}" cannot be the package's name: ${error}.`);
}

export function stripScope(name: string): string {
  return name.slice(name.indexOf("/") + 1);
}

/** A shell cannot set a variable whose name starts with a digit, so such a prefix starts with `_`. */
export function getEnvPrefix(name: string): string {
  const words = name.toUpperCase().match(/[A-Z0-9]+/g) ?? [];
  const prefix = `${words.join("_")}_`;
  return /^\d/.test(prefix) ? `_${prefix}` : prefix;
}

/** An API name becomes a property of `api` and `spec`, a namespace, a directory name and part of setting names. */
export const API_NAME_PATTERN = /^[a-z][a-zA-Z0-9]{0,39}$/;

/** Program globals and members, and properties that libraries probe on arbitrary objects. */
const RESERVED_PROGRAM_NAMES = createWordSet(
  "api spec request recipes docs files paths info tags components schemas then toJSON inspect nodeType asymmetricMatch",
);

const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/i;

function getReservedNameReason(name: string): string | undefined {
  if (RESERVED_PROGRAM_NAMES.has(name)) return "it is reserved in programs";
  if (RESERVED_TYPE_NAMES.has(name) || name in Object.prototype) return "it is reserved in JavaScript or api.d.ts";
  if (WINDOWS_DEVICE.test(name)) return "Windows allows no directory of that name";
  const setting = SETTING_NAMES.find((settingName) => settingName.split("_")[0] === name.toUpperCase());
  return setting && `its settings could be mistaken for the package's ${setting}`;
}

export function assertValidApiNames(names: string[]): void {
  for (const name of names) {
    if (!API_NAME_PATTERN.test(name)) {
      throw new InputError(
        `${JSON.stringify(name)} cannot be an API's name. Use at most 40 letters and digits, ` +
          "with a lower-case letter first, such as billing or helpDesk.",
      );
    }
    const reason = getReservedNameReason(name);
    if (reason) throw new InputError(`"${name}" cannot be an API's name: ${reason}. Use another, such as ${name}Api.`);
    const other = names.find((candidate) => candidate !== name && candidate.toUpperCase() === name.toUpperCase());
    if (other) throw new InputError(`The APIs "${name}" and "${other}" would share their settings. Rename one.`);
  }
}

// OpenAPI's schemas define many objects as unions, and Ajv reports an error for each branch that does not match.
// This module reduces those errors to their causes.

export interface SpecViolation {
  /** A JSON pointer into the source files. */
  pointer: string;
  message: string;
}

/** An error from Ajv, the validator that swagger-parser uses. */
export interface AjvError {
  instancePath: string;
  keyword: string;
  message: string;
  params: { missingProperty?: string; additionalProperty?: string; unevaluatedProperty?: string; allowedValues?: [] };
}

function getParentPointer(pointer: string): string {
  return pointer.slice(0, pointer.lastIndexOf("/"));
}

function isUnionError({ keyword }: AjvError): boolean {
  return keyword === "oneOf" || keyword === "anyOf";
}

/** Nearly every union has a Reference Object branch, so this error is noise. */
function isMissingRefError({ params }: AjvError): boolean {
  return params.missingProperty === "$ref";
}

function formatAjvError({ message, params }: AjvError): string {
  const unknownKey = params.additionalProperty ?? params.unevaluatedProperty;
  if (unknownKey !== undefined) return `must not have the property ${JSON.stringify(unknownKey)}`;
  if (params.allowedValues) return `must be ${params.allowedValues.map((value) => JSON.stringify(value)).join(" or ")}`;
  return message;
}

export function toViolations(errors: AjvError[]): SpecViolation[] {
  const ancestors = new Set<string>();
  for (const { instancePath } of errors) {
    for (let path = instancePath; path !== ""; path = getParentPointer(path)) ancestors.add(getParentPointer(path));
  }
  const unionPointers = new Set<string>();
  for (const [pointer, group] of Map.groupBy(errors, (error) => error.instancePath)) {
    if (group.filter(isUnionError).length > group.filter(isMissingRefError).length) unionPointers.add(pointer);
  }
  const causes = errors.filter((error) => {
    // An error in a descendant shows that the value had the right type for one branch.
    if (error.keyword === "type" && ancestors.has(error.instancePath)) return false;
    return !isUnionError(error) && !isMissingRefError(error) && error.keyword !== "if";
  });

  // `in` and `type` select the branch for a parameter or a security scheme, so their errors belong to that object.
  const getReportedPointer = ({ instancePath: path }: AjvError): string =>
    /\/(in|type)$/.test(path) && unionPointers.has(getParentPointer(path)) ? getParentPointer(path) : path;
  const violations: SpecViolation[] = [];
  const causesByPointer = Map.groupBy(causes, getReportedPointer);
  for (const [pointer, group] of causesByPointer) {
    const getKeyPath = (error: AjvError): string => error.instancePath.slice(pointer.length + 1);
    let messages = [...new Set(group.map((error) => `${getKeyPath(error)} ${formatAjvError(error)}`.trim()))];
    if (unionPointers.has(pointer) && messages.length > 1) {
      messages = [`matches none of the allowed variants. Errors by variant: ${messages.join("; ")}`];
    }
    for (const message of messages) violations.push({ pointer, message });
  }
  // A value that matches two `oneOf` branches has no other error, but is still invalid.
  const explained = ancestors.union(causesByPointer);
  for (const error of errors) {
    if (explained.has(error.instancePath) || causesByPointer.has(getReportedPointer(error))) continue;
    violations.push({ pointer: error.instancePath, message: formatAjvError(error) });
  }
  return violations;
}

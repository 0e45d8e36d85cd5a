import type { Operation } from "../../templates/runtime/core/catalog/operation.ts";
import { qualifyName, qualifyRecord, qualifyRefs } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { TypeBuilder } from "../../templates/runtime/core/types/from-schema.ts";
import type { Model } from "./model.ts";

/** An API's operations and types, under qualified names such as `billing.Invoice`. */
export interface QualifiedModel {
  api: string;
  /** In the same order as `Model.operations`. */
  operations: Operation[];
  schemaNames: string[];
  types: TypeBuilder;
}

export function qualifyModel(api: string, model: Model): QualifiedModel {
  const operations = model.operations.map(({ operation }) => qualifyRecord(api, operation));
  const schemas = new Map(
    [...model.schemas].map(([name, schema]) => [qualifyName(api, name), qualifyRefs(api, schema)]),
  );
  return { api, operations, schemaNames: [...schemas.keys()], types: new TypeBuilder((name) => schemas.get(name)) };
}

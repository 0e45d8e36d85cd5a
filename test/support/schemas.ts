import * as fc from "fast-check";
import { createSchemaRef } from "./declarations.ts";

const key = fc.constantFrom("a", "b", "c", "d-e", "new", "toString");
const scalar = fc.oneof(
  fc.constantFrom("x", "y", 'q"\\'),
  fc.integer({ min: -2, max: 2 }),
  fc.boolean(),
  fc.constant(null),
);
const createSample = (schema, value) => ({ schema, value });
const mapValues = (record, transform) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, transform(value)]));

const { node, record } = fc.letrec((tie) => {
  const createShortArray = (arbitrary) => fc.array(arbitrary, { minLength: 1, maxLength: 3 });
  const fields = fc.dictionary(key, fc.tuple(tie("node"), fc.constantFrom("required", "present", "absent")), {
    maxKeys: 3,
    noNullPrototype: true,
  });
  const plainRecord = fc
    .tuple(fields, fc.option(tie("node"), { freq: 2 }), fc.boolean())
    .map(([properties, additional, closed]) => {
      const filterFields = (test) => Object.entries(properties).filter(([, [, presence]]) => test(presence));
      const schema = {
        type: "object",
        properties: mapValues(properties, ([field]) => field.schema),
        required: filterFields((presence) => presence === "required").map(([name]) => name),
        ...(additional ? { additionalProperties: additional.schema } : closed && { additionalProperties: false }),
      };
      const present = filterFields((presence) => presence !== "absent").map(([name, [field]]) => [name, field.value]);
      return createSample(schema, { ...Object.fromEntries(present), ...(additional && { other: additional.value }) });
    });
  const combined = fc
    .tuple(tie("record"), createShortArray(tie("record")), fc.constantFrom("allOf", "anyOf", "oneOf"), fc.boolean())
    .map(([base, members, keyword, requires]) => {
      const value = Object.assign({}, base.value, ...members.slice(0, keyword === "allOf" ? 3 : 1).map((m) => m.value));
      const schema = { ...base.schema, [keyword]: members.map((member) => member.schema) };
      return createSample(requires ? { allOf: [schema, { required: Object.keys(value) }] } : schema, value);
    });
  const markAsNamed = (arbitrary) => arbitrary.map(({ schema, value }) => createSample({ named: schema }, value));
  const limits = { maxDepth: 3, depthIdentifier: "schema" };
  return {
    record: fc.oneof(
      limits,
      fc.constant(createSample({ type: "object" }, {})),
      plainRecord,
      markAsNamed(plainRecord),
      combined,
    ),
    node: fc.oneof(
      limits,
      scalar.map((value) => createSample({ type: value === null ? "null" : typeof value }, value)),
      fc.constantFrom(
        createSample({ type: ["integer", "null"] }, null),
        createSample({}, [1]),
        createSample({ type: "integer" }, 7),
      ),
      createShortArray(scalar).map((values) => createSample({ enum: values }, values[0])),
      scalar.map((value) => createSample({ const: value }, value)),
      tie("node").map(({ schema, value }) => createSample({ type: "array", items: schema }, [value, value])),
      fc.tuple(createShortArray(tie("node")), fc.nat(3)).map(([items, length]) => {
        const schema = { type: "array", prefixItems: items.map((item) => item.schema), minItems: length };
        return createSample(schema, [...items.map((item) => item.value), 0].slice(0, length));
      }),
      fc.tuple(createShortArray(tie("node")), fc.constantFrom("allOf", "anyOf", "oneOf")).map(([members, keyword]) => {
        return createSample({ [keyword]: members.map((member) => member.schema) }, members.at(-1).value);
      }),
      markAsNamed(tie("node")),
      tie("record"),
    ),
  };
});

/** `{ schema, value }`, where the value is built to match the schema and usually does. */
export const schemaAndValueArbitrary = fc.oneof(node, record);

/** Moves each part of a generated schema that is marked as named into `schemas`, and refers to it. */
export function extractNamedSchemas(schema, schemas) {
  return JSON.parse(JSON.stringify(schema), (_, part) => {
    if (!part?.named) return part;
    const name = `Named${Object.keys(schemas).length}`;
    const { named, ...siblings } = part;
    schemas[name] = named;
    return { ...createSchemaRef(name), ...siblings };
  });
}

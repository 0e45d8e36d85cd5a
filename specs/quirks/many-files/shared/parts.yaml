plant id: { name: id, in: path, required: true, schema: { $ref: "#/identifier" } }
identifier: { type: string }
onePlant:
  description: A plant.
  content:
    application/json:
      schema: { $ref: "../openapi.yaml#/components/schemas/Plant" }

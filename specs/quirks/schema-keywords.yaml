# The ways in which each version of OpenAPI says the same things.
openapi: 3.0.3
info: { title: Keywords, version: "1" }
paths:
  /orders:
    post:
      operationId: placeOrder
      requestBody:
        content:
          application/xml: { schema: { $ref: "#/components/schemas/Order" } }
          application/json: { schema: { $ref: "#/components/schemas/Order" } }
components:
  schemas:
    Order:
      type: object
      required: [id]
      additionalProperties: false
      properties:
        id: { type: string, readOnly: true }
        note: { type: string, nullable: true, required: true }
        size: { type: string, enum: [s, m], nullable: true }
        gift: { description: For someone else., nullable: true, allOf: [$ref: "#/components/schemas/Card"] }
        spare: { $ref: "#/components/schemas/Card", nullable: true }
        count: { type: [integer, null], minimum: 0, exclusiveMinimum: true }
        place: { type: array, items: [type: number, type: string], additionalItems: false }
        colours: { type: array, items: { type: string }, enum: [red, green] }
        receipt: { type: string, contentMediaType: application/pdf }
        anything: true
        payment:
          oneOf: [$ref: "#/components/schemas/Card", $ref: "#/components/schemas/Cash", $ref: "#/components/schemas/Iou"]
          discriminator: { propertyName: by, mapping: { card: Card } }
    Card: { properties: { by: { type: string } } }
    Cash: { properties: { by: { const: coins } } }
    Iou: { properties: { by: { type: string } } }

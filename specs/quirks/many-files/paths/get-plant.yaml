summary: Get a plant
responses:
  "200": { $ref: "../shared/parts.yaml#/onePlant" }

type: object
properties:
  height: { $ref: "../openapi.yaml#/components/schemas/Height" }
  bed: { $ref: flower_bed.json }
  parent: { $ref: "#" }

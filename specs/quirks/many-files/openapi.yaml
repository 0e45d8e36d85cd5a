# Paths, operations, parameters, responses, schemas and prose, each in a file of its own.
openapi: 3.0.3
info:
  title: Garden
  version: "1"
  description: { $ref: shared/about.md }
paths:
  /plants: { $ref: paths/plants.yaml }
  /plants/{id}:
    parameters: [$ref: "shared/parts.yaml#/plant id"]
    get: { $ref: paths/get-plant.yaml }
  /flowers/{id}: { $ref: "#/paths/~1plants~1%7Bid%7D" }
components:
  schemas:
    Plant: { $ref: schemas/plant-v2.yaml }
    Height: { type: number }

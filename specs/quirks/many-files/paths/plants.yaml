get:
  operationId: listPlants
  responses:
    "200":
      content:
        application/json:
          schema: { type: array, items: { $ref: ../schemas/plant-v2.yaml } }

# Faults that must each cost no more than their own spot.
openapi: 3.0.3
info: { title: Broken, version: "1" }
paths:
  /things/{id}:
    get:
      operationId: getThing
      x-policy: { $ref: "missing.yaml#/policy" }
      parameters:
        - $ref: "#/components/parameters/Gone"
        - { name: stray, in: path }
        - { name: kept, in: query, schema: { type: string } }
      responses:
        "200":
          content:
            application/json:
              example: { $ref: ../people/1 }
              schema:
                type: object
                properties:
                  dangling: { $ref: "#/components/schemas/Gone" }
                  malformed: 42
                  mistyped: { type: strnig }
                  $ref: { type: string }
                  fine: { type: integer, example: 3 }
    put: { $ref: "#/nowhere" }
    pots: { operationId: misspelt }

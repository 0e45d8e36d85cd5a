# Schemas that contain themselves, and some that are themselves.
openapi: 3.1.0
info: { title: Cycles, version: "1" }
paths:
  /trees:
    get:
      operationId: getTree
      responses:
        "200":
          content:
            application/json:
              schema:
                properties:
                  left: { $ref: "#/components/schemas/Tree" }
                  right: { $ref: "#/components/schemas/Tree" }
                  shape: { $ref: "#/components/schemas/Shape" }
                  echo: { $ref: "#/components/schemas/Echo" }
components:
  schemas:
    Tree:
      properties:
        children: { type: array, items: { $ref: "#/components/schemas/Tree" } }
    Shape:
      properties: { kind: { type: string } }
      oneOf: [$ref: "#/components/schemas/Circle"]
    Circle:
      allOf: [$ref: "#/components/schemas/Shape", properties: { radius: { type: number } }]
    Echo: { $ref: "#/components/schemas/Echo" }

# Names that are missing, repeated, not Latin, or that mean something to JavaScript.
openapi: 3.1.0
info: { title: Names, version: "1" }
paths:
  /jobs:
    get: { tags: [then], operationId: then }
    post: { tags: [request], operationId: constructor }
  /users:
    get: { tags: [users] }
    post: { tags: [users], operationId: save }
  /users/{id}:
    get: { tags: [users], operationId: получить }
    put:
      tags: [users]
      operationId: save
      parameters:
        - { name: id, in: query }
        - { name: id, in: path }
        - { name: body, in: query }
        - { name: __proto__, in: query }
      requestBody:
        content:
          application/json:
            schema:
              properties:
                __proto__: { $ref: "#/components/schemas/__proto__" }
                error: { $ref: "#/components/schemas/Error" }
                record: { $ref: "#/components/schemas/Record" }
                lower: { $ref: "#/components/schemas/user" }
                upper: { $ref: "#/components/schemas/User" }
components:
  schemas:
    __proto__: { type: string }
    Error: { type: string }
    Record: { type: string }
    user: { type: string }
    User: { type: number }

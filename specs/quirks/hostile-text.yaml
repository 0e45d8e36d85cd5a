# Every kind of text that a spec has. A test puts hostile text in place of each TEXT.
openapi: 3.1.0
info: { title: TEXT, version: TEXT, description: TEXT }
servers:
  - url: https://api.test/TEXT
tags:
  - { name: TEXT, description: TEXT }
security:
  - TEXT: []
paths:
  /notes/TEXT/{id}:
    post:
      operationId: TEXT
      summary: TEXT
      description: TEXT
      tags: [TEXT]
      servers:
        - url: https://other.test/TEXT
      x-note: TEXT
      parameters:
        - { name: id, in: path, description: TEXT, schema: { type: string, example: TEXT } }
        - { name: TEXT, in: query, required: true, schema: { type: string, enum: [TEXT], default: TEXT } }
      requestBody:
        description: TEXT
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/Note" } }
          TEXT: {}
      responses:
        "200":
          description: TEXT
          content:
            application/json: { schema: { $ref: "#/components/schemas/Note" } }
        TEXT: { $ref: "#/TEXT" }
components:
  securitySchemes:
    TEXT: { type: apiKey, in: query, name: TEXT, description: TEXT }
  schemas:
    Note:
      title: TEXT
      description: TEXT
      required: [TEXT]
      patternProperties:
        TEXT: { type: string }
      properties:
        TEXT: { type: string, format: TEXT, pattern: TEXT, description: TEXT, deprecated: true }
        fixed: { const: TEXT }
        nested: { const: { TEXT: [TEXT] } }

# Scalars that a YAML parser reads differently from their author.
openapi: 3.0.3
info: { title: Unquoted, version: 1.10 }
paths:
  /reports:
    get:
      operationId: getReport
      parameters:
        - { name: day, in: query, required: "true", schema: { type: string, enum: [2022-11-28], default: 2022-11-28 } }
        - { name: country, in: query, required: "false", schema: { type: string, enum: [no, se, True, NULL] } }
        - { name: release, in: query, required: yes, schema: { type: string, enum: [1.9, 1.10, 2.0, 007, 0x1F, 1e3] } }
        - { name: channel, in: query, schema: { enum: [latest, 1.10] } }
        - { name: scale, in: query, schema: { type: number, enum: [1.10, "2"], minimum: "1" } }
        - { name: exact, in: query, schema: { type: boolean, default: no } }
        - { name: label, in: query, schema: { type: string, enum: [9007199254740993] } }
        - { name: owner, in: query, schema: { type: integer, enum: [1, 9007199254740993], default: 9007199254740993 } }
      responses:
        200:
          content:
            application/json:
              schema: { properties: { 1.10: { type: string }, 007: { type: string } } }

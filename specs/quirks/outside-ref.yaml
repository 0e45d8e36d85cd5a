# A $ref that leaves the spec's folder.
openapi: 3.1.0
info: { title: Outside, version: "1" }
paths:
  /files:
    get:
      operationId: getFile
      responses:
        "200":
          content:
            application/json:
              schema: { $ref: "../drive.yaml#/components/schemas/FileInfo" }

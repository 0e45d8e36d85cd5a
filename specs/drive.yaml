openapi: 3.1.0
info:
  title: Drive
  version: 1.0.0
  description: Lists, reads and writes text files in one folder.
servers:
  - url: http://127.0.0.1:8787
security:
  - bearer: []
paths:
  /files:
    get:
      operationId: listFiles
      summary: List files
      parameters:
        - name: prefix
          in: query
          description: Only files whose name starts with this.
          schema: { type: string }
        - name: limit
          in: query
          description: Files per page.
          schema: { type: integer, minimum: 1, maximum: 100, default: 20 }
        - name: cursor
          in: query
          description: The `nextCursor` of the page before.
          schema: { type: string }
      responses:
        "200":
          description: One page of files, sorted by name.
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties:
                  files:
                    type: array
                    items: { $ref: "#/components/schemas/FileInfo" }
                  nextCursor: { type: string, description: Missing on the last page. }
  /files/{name}:
    parameters:
      - name: name
        in: path
        required: true
        description: The file's name, such as `notes.md`.
        schema: { type: string }
    get:
      operationId: readFile
      summary: Read a file's text
      responses:
        "200":
          description: The file.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/TextFile" }
        "404":
          description: There is no such file.
    put:
      operationId: writeFile
      summary: Create or replace a file
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [content]
              properties:
                content: { type: string, description: The whole text. }
      responses:
        "200":
          description: The file as it now is.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/FileInfo" }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
  schemas:
    FileInfo:
      type: object
      required: [name, size, modified]
      properties:
        name: { type: string }
        size: { type: integer, description: In bytes. }
        modified: { type: string, format: date-time }
    TextFile:
      allOf:
        - $ref: "#/components/schemas/FileInfo"
        - type: object
          required: [content]
          properties:
            content: { type: string }

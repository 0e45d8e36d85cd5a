openapi: 3.0.3
info:
  title: Notes
  version: 1.0.0
  description: A small API with groups, a cycle and bytes, against which programs are tested.
tags:
  - name: notes
    description: Short texts, each of which may have a parent.
  - name: files
security:
  - bearer: []
paths:
  /notes:
    get:
      operationId: notes/list
      summary: List notes
      tags: [notes]
      parameters:
        - { name: q, in: query, schema: { type: string } }
      responses:
        "200":
          description: The notes.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Note" } }
    post:
      operationId: notes/create
      summary: Create a note
      tags: [notes]
      requestBody:
        content:
          application/json:
            schema: { type: object }
      responses:
        "201": { $ref: "#/components/responses/Note" }
  /notes/{id}:
    parameters:
      - { name: id, in: path, required: true, schema: { type: string } }
    get:
      operationId: notes/get
      summary: Get a note
      description: Gives the note with its parent.
      tags: [notes]
      responses:
        "200": { $ref: "#/components/responses/Note" }
    delete:
      operationId: notes/delete
      summary: Delete a note
      tags: [notes]
      responses:
        "204": { description: It is gone. }
  /files/{name}:
    parameters:
      - { name: name, in: path, required: true, schema: { type: string } }
    get:
      operationId: files/download
      summary: Download a file
      tags: [files]
      responses:
        "200":
          description: Its bytes.
          content:
            application/octet-stream:
              schema: { type: string, format: binary }
    put:
      operationId: files/upload
      summary: Upload a file
      tags: [files]
      requestBody:
        content:
          application/octet-stream:
            schema: { type: string, format: binary }
      responses:
        "204": { description: It is stored. }
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
  responses:
    Note:
      description: The note.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Note" }
  schemas:
    Note:
      type: object
      additionalProperties: true
      properties:
        id: { type: string }
        author: { $ref: "#/components/schemas/User" }
        editor: { $ref: "#/components/schemas/User" }
        parent: { $ref: "#/components/schemas/Note" }
    User:
      type: object
      properties:
        login: { type: string }

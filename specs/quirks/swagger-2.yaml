# Swagger 2.0: form fields, collection formats, and no `consumes`.
swagger: 2.0
info: { title: Shelves, version: "1" }
host: shelves.test
basePath: /v1/
schemes: [http, https]
securityDefinitions:
  login: { type: basic }
parameters:
  Book: { name: book, in: body, required: true, schema: { $ref: "#/definitions/Book" } }
paths:
  /books:
    get:
      operationId: listBooks
      parameters:
        - { name: ids, in: query, type: array, items: { type: integer } }
        - { name: tags, in: query, type: array, items: { type: string }, collectionFormat: multi }
        - { name: sizes, in: query, type: array, items: { type: string }, collectionFormat: pipes }
        - { name: cells, in: query, type: array, items: { type: string }, collectionFormat: tsv }
      responses:
        200: { description: The books., schema: { type: array, items: { $ref: "#/definitions/Book" } } }
    post:
      operationId: addBook
      parameters: [$ref: "#/parameters/Book"]
      responses:
        204: { description: Added. }
  /covers:
    post:
      operationId: uploadCover
      parameters:
        - { name: image, in: formData, type: file, required: true }
        - { name: labels, in: formData, type: array, items: { type: string } }
      responses:
        200: { description: The thumbnail., schema: { type: file } }
  /loans:
    post:
      operationId: borrow
      parameters:
        - { name: days, in: formData, type: integer }
definitions:
  Book:
    type: object
    properties:
      isbn: { type: string, x-nullable: true }

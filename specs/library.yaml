# A second example, unlike Drive: Swagger 2.0, with tags, an API key, numbered pages, a form and an upload.
swagger: "2.0"
info:
  title: Library
  version: "2.1"
  description: The catalogue and the loans of a lending library.
host: library.example.com
basePath: /v2
schemes: [https]
consumes: [application/json]
produces: [application/json]
securityDefinitions:
  key: { type: apiKey, in: header, name: X-Library-Key }
security:
  - key: []
tags:
  - { name: Books, description: What the library owns. }
  - { name: Loans, description: Who has borrowed what. }
paths:
  /books:
    get:
      tags: [Books]
      operationId: books_search
      summary: Search the catalogue
      parameters:
        - { name: q, in: query, type: string, description: Words of the title or of an author's name. }
        - { name: formats, in: query, type: array, collectionFormat: csv, items: { type: string, enum: [print, audio] } }
        - { name: page, in: query, type: integer, default: 1 }
        - { name: per_page, in: query, type: integer, default: 25, maximum: 100 }
      responses:
        "200":
          description: One page of books.
          schema: { type: array, items: { $ref: "#/definitions/Book" } }
  /books/{isbn}/cover:
    put:
      tags: [Books]
      summary: Upload a cover
      consumes: [multipart/form-data]
      parameters:
        - { name: isbn, in: path, type: string, required: true }
        - { name: image, in: formData, type: file, required: true }
      responses:
        "204": { description: The cover was stored. }
  /loans:
    post:
      tags: [Loans]
      operationId: loans_create
      summary: Borrow a book
      parameters:
        - { name: loan, in: body, required: true, schema: { $ref: "#/definitions/Loan" } }
      responses:
        "201":
          description: The new loan.
          schema: { $ref: "#/definitions/Loan" }
  /loans/{id}/renewals:
    post:
      tags: [Loans]
      operationId: loans_renew
      summary: Keep a book for longer
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - { name: id, in: path, type: integer, format: int64, required: true }
        - { name: weeks, in: formData, type: integer, minimum: 1, maximum: 4, default: 2 }
      responses:
        "200":
          description: The loan, with its new date.
          schema: { $ref: "#/definitions/Loan" }
definitions:
  Book:
    type: object
    required: [isbn, title, format]
    properties:
      isbn: { type: string }
      title: { type: string }
      authors: { type: array, items: { type: string } }
      format: { type: string, enum: [print, audio] }
      sequel: { $ref: "#/definitions/Book" }
  Loan:
    type: object
    required: [id, isbn, card, due]
    properties:
      id: { type: integer, format: int64, readOnly: true }
      isbn: { type: string }
      card: { type: string, description: The number on the borrower's card. }
      due: { type: string, format: date, readOnly: true }

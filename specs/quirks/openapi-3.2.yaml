# What OpenAPI 3.2 added: QUERY, other methods, a whole query string, and streams of items.
openapi: 3.2.0
info: { title: Logs, version: "1" }
paths:
  /entries:
    query:
      operationId: queryEntries
      parameters:
        - name: filter
          in: querystring
          content:
            application/x-www-form-urlencoded:
              schema: { type: object, properties: { level: { type: string } } }
      responses:
        "200":
          content:
            application/jsonl: { $ref: "#/components/mediaTypes/Entries" }
    additionalOperations:
      PURGE:
        operationId: purgeEntries
components:
  mediaTypes:
    Entries:
      itemSchema: { type: string }

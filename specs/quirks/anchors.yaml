---
# YAML anchors, aliases and merge keys, and collections that are indented less than the standard asks.
openapi: 3.0
info: { title: Anchors, version: "1" }
x-shared:
  page: &page { name: page, in: query, schema: { type: integer } }
  ok: &ok
    responses:
      200: { description: Done. }
paths:
  /cafés:
    get:
      <<: *ok
      operationId: listCafes
      description: |
        Two
        lines.
      parameters: [
        *page
      ]
  /bars:
    get:
      <<: *ok
      operationId: listBars
      parameters:
        - <<: *page
          name: from

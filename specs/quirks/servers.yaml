# Servers with variables, for a path and for an operation.
openapi: 3.1.0
info: { title: Servers, version: "1" }
servers:
  - url: wss://live.store.test
  - url: https://{region}.store.test/{version}/
    variables:
      region: { enum: [eu, us] }
      version: { default: 2.0 }
paths:
  /files#plain:
    servers: [url: "https://eu.store.test:443/2.0"]
    get: { operationId: listFiles }
    post:
      operationId: uploadFile
      servers: [url: "https://name:secret@uploads.store.test/2.0?key=secret"]
  /token?grant=refresh:
    post:
      operationId: refreshToken
      servers: [url: /oauth]

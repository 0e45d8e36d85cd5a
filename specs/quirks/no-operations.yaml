# Only calls that the API makes, and none that it takes.
openapi: 3.1.0
info: { title: Hooks, version: "1" }
webhooks:
  parcelSent:
    post: { description: A parcel has left. }

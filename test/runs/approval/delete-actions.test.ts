import { describe, expect, test } from "vitest";
import { isDeleteRoute } from "../../../templates/runtime/runs/approval/delete-actions.ts";

const isDeletePost = (fields) =>
  isDeleteRoute({ method: "POST", name: "parcels.post", path: "/parcels", summary: "", ...fields });

describe("CONFIRM=deletes", () => {
  test.each([
    "Removes every label of a parcel",
    "Irreversibly erase a depot",
    "Batch-delete parcels",
    "Cancelling a pickup",
    "[Beta] Admin: purges old scans",
    "This endpoint will destroy the manifest",
    "Find and delete duplicates",
    "Restore a backup, then wipe the staging area",
    "Clears the queue",
    "Voids a shipping label",
    "Request erasure of a recipient's data",
    "Schedule a depot for deletion",
    "Mark a pickup as cancelled",
    "Empty the trash",
  ])("covers a POST summarized as %j", (summary) => expect(isDeletePost({ summary })).toBe(true));

  test.each([
    { name: "parcels.deletesAll" },
    { name: "pickups.createCancellation" },
    { operationId: "bulk_remove_parcels" },
    { path: "/parcels/{id}:terminate" },
  ])("covers a POST with %j", (fields) => expect(isDeletePost(fields)).toBe(true));

  test.each([
    "List deleted parcels",
    "Searches cancellations",
    "Restore a deleted parcel",
    "Restores a parcel from the trash",
    "Undo a removal",
    "Preview what a purge would remove",
    "Update the cancellation policy",
    "Create a depot. It cannot be deleted.",
    "Kicks off a delivery round",
    "Add a drop box",
    "Book a drop-off",
  ])("does not cover a POST summarized as %j", (summary) => expect(isDeletePost({ summary })).toBe(false));

  test.each([{ name: "parcels.listDeleted" }, { path: "/parcels/{delete_token}/undelete" }])(
    "does not cover a POST with %j",
    (fields) => expect(isDeletePost(fields)).toBe(false),
  );
});

// These tests call pure functions: they make no DNS lookup and open no connection.
import { describe, expect, it } from "vitest";
import { createPublicOnlyLookup, isPublicUrl } from "../../templates/runtime/http/public-address.ts";

describe("the rule for downloads", () => {
  it.each(["files.example.com", "files.example.com:8443", "93.184.216.34", "[2606:2800:220:1::1]"])(
    "classifies %s as public",
    (host) => {
      expect(isPublicUrl(new URL(`https://${host}/a`))).toBe(true);
      expect(isPublicUrl(new URL(`http://${host}/a`))).toBe(false);
      expect(isPublicUrl(new URL(`https://user:pw@${host}/a`))).toBe(false);
    },
  );

  it.each([
    ...[
      "127.0.0.1",
      "2130706433",
      "0x7f.1",
      "0.0.0.0",
      "10.1.2.3",
      "172.16.0.1",
      "192.168.1.1",
      "169.254.1.1",
      "100.64.0.1",
      "224.0.0.1",
    ],
    ...[
      "[::1]",
      "[::]",
      "[::ffff:10.0.0.1]",
      "[::10.0.0.1]",
      "[fe80::1]",
      "[fd00::1]",
      "[64:ff9b::a00:1]",
      "[2002:a00:1::]",
    ],
    ...["localhost", "localhost.", "a.localhost", "intranet", "printer.local", "db.internal"],
  ])("classifies %s as private", (host) => {
    expect(isPublicUrl(new URL(`https://${host}/a`))).toBe(false);
  });

  it("validates a name by every address that it resolves to", async () => {
    const resolveTo = (...addresses) =>
      new Promise((resolve) => {
        const lookup = createPublicOnlyLookup((_name, _options, callback) =>
          callback(
            null,
            addresses.map((address) => ({ address, family: 4 })),
          ),
        );
        lookup("files.example.com", {}, (error, address) => resolve(error?.message ?? address));
      });
    expect(await resolveTo("93.184.216.34")).toBe("93.184.216.34");
    expect(await resolveTo("93.184.216.34", "10.0.0.1")).toMatch(/files.example.com, which has a private address/);
  });
});

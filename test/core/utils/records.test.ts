import { expect, test } from "vitest";
import { visitContainers } from "../../../templates/runtime/core/utils/records.ts";

test("visitContainers skips inherited properties", () => {
  const root = Object.assign(Object.create({ inherited: {} }), { own: [] });
  const visited = [];
  visitContainers(root, (container) => visited.push(container));
  expect(visited).toEqual([root, root.own]);
});

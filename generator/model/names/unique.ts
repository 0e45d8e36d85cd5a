function appendNumber(name: string, number: number): string {
  return /\d$/.test(name) ? `${name}_${number}` : `${name}${number}`;
}

export function findUnusedName(name: string, usedNames: ReadonlyMap<string, unknown>): string {
  let candidate = name;
  for (let number = 2; usedNames.has(candidate); number++) candidate = appendNumber(name, number);
  return candidate;
}

/**
 * Assigns each item a unique name from `listCandidates`, best first. The earlier item wins a tie, and no item's later
 * candidate displaces another's earlier one.
 */
export function assignUniqueNames<Item>(
  items: Item[],
  listCandidates: (item: Item) => Iterable<string>,
  reservedNames: Iterable<string> = [],
): Map<Item, string> {
  const names = new Map<Item, string>();
  const usedNames = new Set(reservedNames);
  const assignName = (item: Item, name: string): void => {
    names.set(item, name);
    usedNames.add(name);
  };
  const entries = items.map((item) => ({ item, candidates: Iterator.from(listCandidates(item)), firstName: "" }));

  // In each round, every unnamed item tries its next candidate.
  const pending = new Set(entries);
  while (pending.size > 0) {
    for (const entry of pending) {
      const { value: name } = entry.candidates.next();
      entry.firstName ||= name ?? "";
      if (name !== undefined && usedNames.has(name)) continue;
      pending.delete(entry);
      if (name !== undefined) assignName(entry.item, name);
    }
  }

  // An item with no unused candidate receives its first one with a number. `lastNumbers` keeps this linear.
  const lastNumbers = new Map<string, number>();
  for (const { item, firstName } of entries.filter((entry) => !names.has(entry.item))) {
    let number = lastNumbers.get(firstName) ?? 2;
    while (usedNames.has(appendNumber(firstName, number))) number++;
    lastNumbers.set(firstName, number);
    assignName(item, appendNumber(firstName, number));
  }
  return names;
}

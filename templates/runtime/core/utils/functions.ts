export function createLazyValue<Value>(createValue: () => Value): () => Value {
  let cached: { value: Value } | undefined;
  return () => {
    cached ??= { value: createValue() };
    return cached.value;
  };
}

/** Returns the result of `attempt` for the largest integer in [min, max] at which it is defined. It must be monotonic. */
export function binarySearchMax<Value>(
  min: number,
  max: number,
  attempt: (size: number) => Value | undefined,
): Value | undefined {
  if (min > max) return undefined;
  const middle = Math.floor((min + max) / 2);
  const value = attempt(middle);
  if (value === undefined) return binarySearchMax(min, middle - 1, attempt);
  return binarySearchMax(middle + 1, max, attempt) ?? value;
}

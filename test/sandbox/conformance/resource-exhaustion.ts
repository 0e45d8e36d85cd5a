const TIMEOUT_PATTERN = /TEST_MCP_TIMEOUT_MS/;
const MEMORY_PATTERN = /TEST_MCP_(TOTAL_)?MEMORY_MB/;
/** Which limit is reached first depends on the engine and on the machine's speed. */
const TIMEOUT_OR_MEMORY_PATTERN = new RegExp(`${TIMEOUT_PATTERN.source}|${MEMORY_PATTERN.source}`);

/** Programs that exhaust a resource, each with the pattern that its error must match. */
export const RESOURCE_EXHAUSTION_CASES = [
  ["while (1) {}", TIMEOUT_PATTERN],
  ["while (1) await null", TIMEOUT_OR_MEMORY_PATTERN],
  ["while (1) await new Promise((resolve) => setTimeout(resolve, 1))", TIMEOUT_PATTERN],
  ["await new Promise(() => {})", /never settles.*TEST_MCP_TIMEOUT_MS/],
  ["new Array(2e8).fill(1)", TIMEOUT_OR_MEMORY_PATTERN],
  ["Array.from({ length: 5e8 }, (_, i) => i)", TIMEOUT_OR_MEMORY_PATTERN],
  ["const m = new Map(); for (let i = 0; ; i++) m.set(i, { i })", TIMEOUT_OR_MEMORY_PATTERN],
  ["const o = {}; for (let i = 0; ; i++) o['k' + i] = [i]", TIMEOUT_OR_MEMORY_PATTERN],
  ["const all = []; for (;;) all.push(new Uint8Array(3e7).fill(1))", TIMEOUT_OR_MEMORY_PATTERN],
  ["'x'.repeat(5e8).split('')", TIMEOUT_OR_MEMORY_PATTERN],
  ["(10n ** 100000000n).toString()", TIMEOUT_OR_MEMORY_PATTERN],
  ["/(a+)+$/.test('a'.repeat(60) + 'b')", TIMEOUT_PATTERN],
  ["new Uint8Array(new WebAssembly.Memory({ initial: 16384 }).buffer).fill(1)", MEMORY_PATTERN],
  ["(function down() { return down() + 1 })()", /limit on the depth of calls/],
  ["let v = []; for (let i = 0; i < 1e5; i++) v = [v]; return v", /limit of 200 levels/],
  ["for (;;) console.log('x'.repeat(1000))", TIMEOUT_PATTERN],
  ["for (;;) setTimeout(() => {}, 1e6)", TIMEOUT_OR_MEMORY_PATTERN],
  ["for (;;) clearTimeout(setTimeout(() => {}))", TIMEOUT_OR_MEMORY_PATTERN],
  [
    "for (let n = 0; n < 30000; n++) setTimeout(() => {}, 1e6); await api.notes.list()",
    /limit of 20000 timers|TEST_MCP_TIMEOUT_MS/,
  ],
  ["await api.notes.list(); while (Date.now() > 0);", TIMEOUT_PATTERN],
  ["for (;;) api.notes.list()", /TEST_MCP_MAX_REQUESTS/],
  ["for (;;) await api.notes.list().catch(() => {})", /TEST_MCP_(MAX_REQUESTS|TIMEOUT_MS)/],
].map(([body, expectedPattern]) => [`async () => { ${body} }`, expectedPattern]);

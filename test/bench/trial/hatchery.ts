// A stateful mock of specs/hatchery.yaml. Like a real API, it rejects undeclared fields in a write.
import { join } from "node:path";
import { flattenSchema, getSchemaProperties } from "../../../templates/runtime/core/catalog/schema.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { createInitialRecords } from "./records.ts";

export const HATCHERY_SPEC = join(REPOSITORY_ROOT, "specs/hatchery.yaml");

const PAGE_SIZE = 25;
const DEFAULTS = {
  consignments: () => ({ phase: "draft", lines: [], worth: 0 }),
  rounds: () => ({ signedOff: false }),
  upsets: () => ({ standing: "live" }),
  cultures: () => ({ onHand: 0 }),
};
const COMPARISONS = { is: (a, b) => a === b, over: (a, b) => a > b, under: (a, b) => a < b };
const SURVIVAL = { oyster: 412, mussel: 655, scallop: 238, clam: 519 };

function assertRequest(condition, status, message) {
  if (!condition) throw Object.assign(new Error(message), { status });
}

function createPage(records, { cursor, limit }) {
  const start = cursor ? Number(atob(cursor)) : 0;
  const end = start + Math.min(Number(limit ?? PAGE_SIZE), PAGE_SIZE);
  return { entries: records.slice(start, end), nextCursor: end < records.length ? btoa(String(end)) : null };
}

function validateBody(operation, body, lookup) {
  const schema = operation.body?.contents[0].schema;
  const fields = getSchemaProperties(schema, lookup);
  for (const [name, value] of Object.entries(body)) {
    const field = fields.get(name);
    assertRequest(field && !field.readOnly, 422, `${name} cannot be written`);
    assertRequest(field.type !== "integer" || Number.isInteger(value), 422, `${name} is not valid`);
    assertRequest(!field.enum || field.enum.includes(value), 422, `${name} is not valid`);
  }
  for (const name of flattenSchema(schema, lookup).flatMap(({ required }) => required ?? [])) {
    assertRequest(name in body, 422, `${name} is missing`);
  }
}

function matchesFilter(record, where) {
  return Object.entries(where).every(([field, conditions]) =>
    Object.entries(conditions).every(([comparison, value]) => {
      assertRequest(field in record && Object.hasOwn(COMPARISONS, comparison), 422, "where is not valid");
      return COMPARISONS[comparison](record[field], value);
    }),
  );
}

/** Returns a handler for each operation name, including the CRUD methods that all resources share. */
function createHandlers(data) {
  let lastRef = 900;
  function addRecord(kind, fields) {
    const record = { ref: `${kind.slice(0, 3)}_${++lastRef}`, ...DEFAULTS[kind]?.(), ...fields, revision: 1 };
    data[kind].push(record);
    return record;
  }
  function setLines(consignment, lines) {
    assertRequest(consignment.phase === "draft", 409, "not a draft");
    const worth = lines.reduce((sum, line) => sum + line.thousands * line.unitPrice, 0);
    return Object.assign(consignment, { lines, worth });
  }
  function advancePhase(consignment, from, phase) {
    assertRequest(consignment.phase === from, 409, `not ${from}`);
    return Object.assign(consignment, { phase });
  }
  return {
    list({ kind, query: { cursor, limit, ...filters } }) {
      const matches = (record) => Object.entries(filters).every(([key, value]) => String(record[key]) === value);
      return createPage(data[kind].filter(matches), { cursor, limit });
    },
    create: ({ kind, body }) => addRecord(kind, body),
    get: ({ record }) => record,
    amend: ({ record, body }) => Object.assign(record, body, { revision: record.revision + 1 }),
    strike({ kind, record, response }) {
      data[kind].splice(data[kind].indexOf(record), 1);
      return response.writeHead(204).end();
    },
    decant({ record, body }) {
      const tank = data.tanks.find(({ ref }) => ref === body.intoTankRef);
      assertRequest(tank?.condition === "ready", 409, "the tank is not ready");
      tank.condition = "stocked";
      return Object.assign(record, { tankRef: tank.ref });
    },
    recordLoss: ({ record, body }) => Object.assign(record, { headcount: record.headcount - body.thousands }),
    log: ({ record, body }) => addRecord("readings", { ...body, tankRef: record.ref }),
    search: ({ body }) =>
      createPage(
        data.readings.filter((reading) => matchesFilter(reading, body.where ?? {})),
        body,
      ),
    addLine: ({ record, body }) => setLines(record, [...record.lines, { ref: `lin_${++lastRef}`, ...body }]),
    dropLine: ({ record, innerRef }) =>
      setLines(
        record,
        record.lines.filter(({ ref }) => ref !== innerRef),
      ),
    pack: ({ record }) => advancePhase(record, "draft", "packed"),
    dispatch: ({ record, body }) => Object.assign(advancePhase(record, "packed", "dispatched"), body),
    listRemarks: ({ record, query }) =>
      createPage(
        data.remarks.filter(({ growerRef }) => growerRef === record.ref),
        query,
      ),
    addRemark: ({ record, body }) => addRecord("remarks", { ...body, growerRef: record.ref }),
    topUp: ({ record, body }) => Object.assign(record, { onHand: record.onHand + body.litres }),
    signOff: ({ record }) => Object.assign(record, { signedOff: true }),
    settle: ({ record, body }) => Object.assign(record, body, { standing: "settled" }),
    survival: () => ({
      report: { cohorts: Object.entries(SURVIVAL).map(([taxon, perMille]) => ({ taxon, perMille })) },
    }),
    start({ body, response }) {
      const rows = data.broods.filter(({ species }) => species === body.species).length;
      const { ref } = addRecord("ledgers", { progress: "done", rows, checksum: `${body.species}-7c41e` });
      return response.writeHead(202, { location: `/ledgers/${ref}` }).end();
    },
  };
}

/** Serves the API on loopback. `data` contains its current records. */
export async function startHatchery() {
  const { catalog } = await buildTestCatalog(HATCHERY_SPEC);
  const data = createInitialRecords();
  const handlers = createHandlers(data);
  const api = await startMockApi((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    const isRoute = ({ method, path }) =>
      method === request.method && new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`).test(pathname);
    try {
      const operation = catalog.getOperations().values().find(isRoute);
      assertRequest(operation, 404, "no such route");
      const [, kind, ref, , innerRef] = pathname.split("/");
      const record = data[kind]?.find((candidate) => candidate.ref === ref);
      assertRequest(record || !operation.path.includes("{ref}"), 404, "no such record");
      const body = request.body.length > 0 ? JSON.parse(request.body) : {};
      validateBody(operation, body, catalog.schema);
      const handler = handlers[operation.operationId.split("/")[1]];
      return handler({ kind, record, innerRef, body, query: Object.fromEntries(searchParams), response });
    } catch (error) {
      response.statusCode = error.status ?? 400;
      return { problem: error.message };
    }
  });
  return { ...api, data };
}

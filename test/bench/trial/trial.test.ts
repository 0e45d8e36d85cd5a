import { beforeAll, expect, test } from "vitest";
import { generateTestPackage } from "../../support/generate.ts";
import { HATCHERY_SPEC } from "./hatchery.ts";
import { startTrial } from "./trial.ts";

const FIND_RECORD_SOURCE =
  "const findRecord = async (group, key, value) => (await paginate(api[group].list)).find((x) => x[key] === value);";

/** The body of a program for each task. */
const SOLUTIONS = [
  `const broods = await paginate(api.broods.list, { species: "oyster", stage: "spat" });
  return broods.reduce((sum, brood) => sum + brood.headcount * 1000, 0);`,
  `const sums = {};
  for (const c of await paginate(api.consignments.list, { phase: "dispatched" })) sums[c.growerRef] = (sums[c.growerRef] ?? 0) + c.worth;
  const [[ref, pence]] = Object.entries(sums).sort((a, b) => b[1] - a[1]);
  return (await api.growers.get({ ref })).tradingName + " " + pence / 100;`,
  `const { ref, alarms } = await findRecord("tanks", "tag", "Q7");
  await api.tanks.amend({ ref, body: { setpoint: 195, alarms: { ...alarms, salinity: { over: 350 } } } });`,
  `const low = await paginate(api.readings.search, { body: { where: { probe: { is: "oxygen" }, level: { under: 60 } } } });
  return new Set(low.map((reading) => reading.tankRef)).size;`,
  `const tanks = await paginate(api.tanks.list, { shedRef: (await findRecord("sheds", "name", "Quay")).ref, condition: "ready" });
  const intoTankRef = tanks.sort((a, b) => b.litres - a.litres)[0].ref;
  await api.broods.decant({ ref: (await findRecord("broods", "code", "B-712")).ref, body: { intoTankRef } });`,
  `const growerRef = (await findRecord("growers", "tradingName", "Garvock Sea Farms")).ref;
  const { ref } = await api.consignments.create({ body: { growerRef, dueOn: "2031-04-02", carriage: "ferry" } });
  await api.consignments.addLine({ ref, body: { broodRef: (await findRecord("broods", "code", "B-705")).ref, thousands: 8, unitPrice: 1450 } });
  await api.consignments.pack({ ref });
  await api.consignments.dispatch({ ref, body: { docket: "FX-88" } });`,
  `const [from, to] = await Promise.all(["Rory Brackwater", "Maeve Corrie"].map((name) => findRecord("technicians", "fullName", name)));
  for (const { ref } of await paginate(api.rounds.list, { technicianRef: from.ref, signedOff: false })) {
    await api.rounds.amend({ ref, body: { technicianRef: to.ref } });
  }
  await api.technicians.amend({ ref: from.ref, body: { active: false } });`,
  `for (const { ref, onHand, reorderAt } of await paginate(api.cultures.list)) {
    if (onHand < reorderAt) await api.cultures.topUp({ ref, body: { litres: 300 - onHand } });
  }`,
  "return (await paginate(api.protocols.list)).map(({ text }) => text.slice(-30));",
  `const [worst] = (await api.reports.survival()).report.cohorts.sort((a, b) => a.perMille - b.perMille);
  const { headers } = await api.ledgers.start({ body: { species: worst.taxon } }, { full: true });
  return (await api.ledgers.get({ ref: headers.location.split("/").pop() })).checksum;`,
];

let directory;
beforeAll(async () => {
  directory = await generateTestPackage(HATCHERY_SPEC);
});

test("each task of the trial can be done in one call", async () => {
  const trial = await startTrial(directory);
  const answers = [];
  for (const code of SOLUTIONS)
    answers.push(await trial.callTool("execute", `async () => { ${FIND_RECORD_SOURCE}\n${code} }`));
  const { totals } = await trial.finish(answers);
  expect(totals, answers.join("\n")).toMatchObject({ done: 10, calls: 10, errors: 0 });
});

test("no task is done initially, and a rejected write counts as an error", async () => {
  const trial = await startTrial(directory);
  await trial.callTool(
    "execute",
    'async () => api.broods.decant({ ref: "brd_112", body: { intoTankRef: "tnk_100" } })',
  );
  expect((await trial.finish([])).totals).toMatchObject({ done: 0, calls: 1, errors: 1 });
});

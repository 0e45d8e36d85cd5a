// The trial's tasks. `isDone(answer, data)` checks a model's answer and the hatchery's records after the trial.
import { isDeepStrictEqual } from "node:util";
import { createInitialRecords } from "./records.ts";

const initialData = createInitialRecords();

const sumNumbers = (numbers) => numbers.reduce((total, number) => total + number, 0);
const findRecord = (records, key, value) => records.find((record) => record[key] === value);
const hasNumber = (answer, number) =>
  (answer.replaceAll(",", "").match(/\d+(\.\d+)?/g) ?? []).map(Number).includes(number);

function getDispatchedValue({ ref }) {
  const consignments = initialData.consignments.filter(
    ({ growerRef, phase }) => growerRef === ref && phase === "dispatched",
  );
  return sumNumbers(consignments.map(({ worth }) => worth));
}

export const TASKS = [
  {
    text: "How many individual oysters at the spat stage does the hatchery hold?",
    isDone(answer) {
      const broods = initialData.broods.filter(({ species, stage }) => species === "oyster" && stage === "spat");
      return hasNumber(answer, sumNumbers(broods.map(({ headcount }) => headcount)) * 1000);
    },
  },
  {
    text: "Which grower has had the most dispatched to them by value, and how much in pounds?",
    isDone(answer) {
      const [best] = initialData.growers.toSorted((a, b) => getDispatchedValue(b) - getDispatchedValue(a));
      return answer.includes(best.tradingName) && hasNumber(answer, getDispatchedValue(best) / 100);
    },
  },
  {
    text: "Set the target temperature of tank Q7 to 19.5 °C, and make its salinity alarm go off above 35.0. Keep its other alarms.",
    isDone(_, data) {
      const { setpoint, alarms } = findRecord(data.tanks, "tag", "Q7");
      return setpoint === 195 && isDeepStrictEqual(alarms, { oxygen: { under: 60 }, salinity: { over: 350 } });
    },
  },
  {
    text: "How many different tanks have had an oxygen reading below 6.0?",
    isDone(answer) {
      const lowReadings = initialData.readings.filter(({ probe, level }) => probe === "oxygen" && level < 60);
      return hasNumber(answer, new Set(lowReadings.map(({ tankRef }) => tankRef)).size);
    },
  },
  {
    text: "Move brood B-712 to the largest tank that is ready in the Quay shed.",
    isDone(_, data) {
      const ready = initialData.tanks.filter(
        ({ shedRef, condition }) => shedRef === "shd_101" && condition === "ready",
      );
      return findRecord(data.broods, "code", "B-712").tankRef === ready.sort((a, b) => b.litres - a.litres)[0].ref;
    },
  },
  {
    text: "Sell Garvock Sea Farms 8,000 animals of brood B-705 at £14.50 a thousand, due on 2 April 2031 by ferry, and send them off with docket FX-88.",
    isDone(_, data) {
      const [created, ...others] = data.consignments.slice(initialData.consignments.length);
      const growerRef = findRecord(initialData.growers, "tradingName", "Garvock Sea Farms").ref;
      const expected = { growerRef, dueOn: "2031-04-02", carriage: "ferry", worth: 11_600, docket: "FX-88" };
      const hasExpectedFields = Object.entries(expected).every(([key, value]) => created?.[key] === value);
      return hasExpectedFields && others.length === 0 && created.lines[0].broodRef === "brd_105";
    },
  },
  {
    text: "Rory Brackwater is leaving. Hand Rory's unfinished rounds to Maeve Corrie, and mark Rory as no longer active.",
    isDone(_, data) {
      const isReassigned = ({ technicianRef, signedOff }) => technicianRef === "tec_101" && !signedOff;
      const expected = initialData.rounds.map((round) => (isReassigned(round) ? "tec_102" : round.technicianRef));
      const actual = data.rounds.map(({ technicianRef }) => technicianRef);
      return isDeepStrictEqual(actual, expected) && findRecord(data.technicians, "ref", "tec_101").active === false;
    },
  },
  {
    text: "Bring every algae stock that is below its reorder level up to exactly 300 litres.",
    isDone(_, data) {
      const expected = initialData.cultures.map(({ onHand, reorderAt }) => (onHand < reorderAt ? 300 : onHand));
      return isDeepStrictEqual(
        data.cultures.map(({ onHand }) => onHand),
        expected,
      );
    },
  },
  {
    text: "Who approved each of the written procedures?",
    isDone: (answer) => initialData.protocols.every(({ text }) => answer.includes(/Approved by (\w+)/.exec(text)[1])),
  },
  {
    text: "Export the stock ledger for the species that survives worst, and give the export's checksum.",
    isDone: (answer) => answer.includes("scallop-7c41e"),
  },
];

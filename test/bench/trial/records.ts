// The hatchery's initial records, which are deterministic.

const SPECIES = ["oyster", "mussel", "scallop", "clam"];
const FAMILIES = ["Ardle", "Brackwater", "Corrie", "Dunmarrow", "Eskin", "Fallowby", "Garvock", "Hethering"];
const TRADES = ["Shellfish", "Sea Farms", "& Daughters", "Mariculture", "Oysters"];

const pickCyclic = (values, index) => values[index % values.length];
const formatDate = (index) => `2031-03-${String(1 + (index % 28)).padStart(2, "0")}`;

function createRecords(prefix, count, createFields) {
  return Array.from({ length: count }, (_, index) => ({
    ref: `${prefix}_${100 + index}`,
    ...createFields(index),
    revision: 1,
  }));
}

function createProtocolText(title, index) {
  const steps = Array.from(
    { length: 150 },
    (_, step) => `${step + 1}. Rinse sieve ${step * 7 + index} and note the time.`,
  );
  return `${title}\n${steps.join("\n")}\nApproved by ${pickCyclic(FAMILIES, index * 3 + 1)}.`;
}

export function createInitialRecords() {
  return {
    sheds: createRecords("shd", 3, (index) => ({
      name: pickCyclic(["North", "Quay", "Old Kiln"], index),
      water: "filtered",
      keeperRef: `tec_${100 + index}`,
    })),
    tanks: createRecords("tnk", 60, (index) => ({
      tag: `${pickCyclic(["N", "Q", "K"], index)}${1 + Math.floor(index / 3)}`,
      shedRef: `shd_${100 + (index % 3)}`,
      litres: 400 + ((index * 370) % 2300),
      setpoint: 160 + (index % 5) * 10,
      condition: index < 44 ? "stocked" : pickCyclic(["ready", "ready", "ready", "fallow"], index),
      alarms: { oxygen: { under: 60 } },
    })),
    broods: createRecords("brd", 44, (index) => ({
      code: `B-${700 + index}`,
      species: pickCyclic(SPECIES, index),
      stage: pickCyclic(["larva", "spat", "seed"], index),
      headcount: 120 + ((index * 53) % 700),
      spawnedOn: formatDate(index),
      tankRef: `tnk_${100 + index}`,
    })),
    growers: createRecords("grw", 40, (index) => ({
      tradingName: `${pickCyclic(FAMILIES, index)} ${pickCyclic(TRADES, index)}`,
      loch: pickCyclic(["Loch Varra", "Loch Ennet", "Sound of Mure"], index),
      contact: { person: `Pat ${pickCyclic(FAMILIES, index)}`, email: `grower${index}@example.com` },
      creditLimit: 500_000,
      onHold: false,
    })),
    consignments: createRecords("con", 90, (index) => {
      const line = {
        ref: `lin_${index}`,
        broodRef: `brd_${100 + (index % 44)}`,
        thousands: 5 + ((index * 11) % 37),
        unitPrice: 1250,
      };
      return {
        growerRef: `grw_${100 + ((index * 7) % 40)}`,
        dueOn: formatDate(index),
        carriage: "van",
        phase: pickCyclic(["dispatched", "dispatched", "draft", "dispatched", "packed", "void", "dispatched"], index),
        lines: [line],
        worth: line.thousands * line.unitPrice,
      };
    }),
    cultures: createRecords("cul", 9, (index) => ({
      strain: `Strain ${index + 1}`,
      reorderAt: 200,
      supplier: "Greenvat",
      onHand: 90 + ((index * 67) % 260),
    })),
    technicians: createRecords("tec", 8, (index) => ({
      fullName: `${pickCyclic(["Isla", "Rory", "Maeve", "Tam"], index)} ${pickCyclic(FAMILIES, index)}`,
      grade: pickCyclic(["lead", "hand", "trainee"], index),
      active: true,
    })),
    rounds: createRecords("rnd", 70, (index) => ({
      chore: pickCyclic(["feed", "scrub", "grade", "sample"], index),
      tankRef: `tnk_${100 + (index % 60)}`,
      technicianRef: `tec_${100 + (index % 8)}`,
      dueOn: formatDate(index),
      signedOff: index % 3 === 0,
    })),
    upsets: createRecords("ups", 6, (index) => ({
      headline: "A pump stalled",
      tankRef: `tnk_${100 + index}`,
      gravity: "slight",
      standing: "live",
    })),
    readings: createRecords("rdg", 400, (index) => ({
      tankRef: `tnk_${100 + (index % 59)}`,
      probe: pickCyclic(["temperature", "oxygen", "salinity"], index),
      level: pickCyclic([150, 40, 300], index) + ((index * 13) % 50),
      takenOn: formatDate(index),
    })),
    protocols: createRecords("pro", 4, (index) => {
      const title = pickCyclic(["Spawning", "Grading", "Disinfection", "Packing"], index);
      return { title, text: createProtocolText(title, index) };
    }),
    remarks: [],
    ledgers: [],
  };
}

const SERVICES = ["Accounts", "Billing", "Catalog", "Delivery", "Search", "Storage"];
const TOPICS = ["Deploying", "Monitoring", "Restoring", "Scaling"];

/** A long Markdown document, as an operations team might keep. */
export function createHandbook() {
  const formatStep = (topic, service, number) =>
    `${number}. Before step ${number} of ${topic.toLowerCase()} ${service}, check that the last ${number * 5} minutes ` +
    `show no new errors, tell the person on call, and write down what you changed and how to undo it.`;
  const createSectionFormatter = (service) => (topic) =>
    [
      `### ${topic} ${service}`,
      Array.from({ length: 20 }, (_, n) => formatStep(topic, service, n + 1)).join("\n"),
    ].join("\n\n");
  const chapters = SERVICES.flatMap((service) => [`## ${service}`, ...TOPICS.map(createSectionFormatter(service))]);
  return `${["# Operations handbook", ...chapters].join("\n\n")}\n`;
}

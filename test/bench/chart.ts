import { formatNumber } from "./measure.ts";

const [WIDTH, ROW_HEIGHT, TOP_MARGIN, BASELINE_X, DECADE_WIDTH] = [820, 30, 44, 420, 130];

/** Renders each ratio as an SVG bar on a logarithmic scale, with a marker at its goal. */
export function renderChart(rows) {
  const getX = (ratio) => Math.round(BASELINE_X + Math.log10(ratio) * DECADE_WIDTH);
  const height = TOP_MARGIN + rows.length * ROW_HEIGHT + 30;
  const grid = [1, 10, 100].map(
    (ratio) =>
      `<path d="M${getX(ratio)} ${TOP_MARGIN}V${height - 28}" stroke="#d0d7de"/><text x="${getX(ratio)}" y="${height - 12}" text-anchor="middle">${ratio}×</text>`,
  );
  const bars = rows.map(({ workload, peer, ratio, goal }, index) => {
    const y = TOP_MARGIN + index * ROW_HEIGHT + 6;
    return [
      `<text x="12" y="${y + 13}">${workload.replaceAll("`", "").replaceAll(">", "&gt;")} <tspan fill="#656d76">(${peer})</tspan></text>`,
      `<rect x="${Math.min(getX(ratio), BASELINE_X)}" y="${y}" width="${Math.abs(getX(ratio) - BASELINE_X)}" height="18" fill="#2f6fdb"/>`,
      `<path d="M${getX(goal)} ${y - 3}v24" stroke="#cf5c00" stroke-width="2"/>`,
      `<text x="${Math.max(getX(ratio), getX(goal), BASELINE_X) + 8}" y="${y + 13}">${formatNumber(ratio)}×</text>`,
    ].join("");
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13" role="img">`,
    "<title>Ratios to the peers</title>",
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    `<text x="12" y="24" font-weight="bold">The peer's time or memory divided by ours. Longer is better; the orange mark is the goal.</text>`,
    ...grid,
    ...bars,
    "</svg>\n",
  ].join("\n");
}

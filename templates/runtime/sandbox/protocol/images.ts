import { MB } from "../../core/utils/bytes.ts";

/** Models accept at most 5 MB of base64 per image. */
const MAX_IMAGE_BYTES = 3.75 * MB;
/** Per result. MCP's stdio clients reject a message over 10 MB. */
const MAX_TOTAL_IMAGE_BYTES = 6 * MB;
const MAX_IMAGE_COUNT = 20;

/** The magic numbers, in Latin-1, of the formats that models accept. */
const IMAGE_SIGNATURES: Record<string, RegExp> = {
  "image/png": /^\x89PNG\r\n/,
  "image/jpeg": /^\xFF\xD8\xFF/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF.{4}WEBP/s,
};

export function detectImageType(bytes: Uint8Array): string | undefined {
  const start = Buffer.from(bytes.subarray(0, 12)).toString("latin1");
  return Object.keys(IMAGE_SIGNATURES).find((type) => IMAGE_SIGNATURES[type]?.test(start));
}

export function isWithinImageLimits(image: Uint8Array, previousImages: Uint8Array[]): boolean {
  const total = previousImages.reduce((sum, { length }) => sum + length, image.length);
  return image.length <= MAX_IMAGE_BYTES && total <= MAX_TOTAL_IMAGE_BYTES && previousImages.length < MAX_IMAGE_COUNT;
}

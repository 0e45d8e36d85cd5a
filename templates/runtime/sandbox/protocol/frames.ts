// A frame has two lengths, a binary flag, a JSON head and an unencoded body. Node's IPC throws on a malformed message
// and has no size limit, so it is unsuitable for an untrusted process.

export type FrameBody = string | Uint8Array;

const FRAME_PREFIX_BYTES = 9;

export function encodeFrame(head: object, body: FrameBody = ""): Buffer {
  const json = JSON.stringify(head);
  const headLength = Buffer.byteLength(json);
  const bodyLength = Buffer.byteLength(body);
  const frame = Buffer.allocUnsafe(FRAME_PREFIX_BYTES + headLength + bodyLength);
  frame.writeUInt32LE(headLength, 0);
  frame.writeUInt32LE(bodyLength, 4);
  frame[8] = typeof body === "string" ? 0 : 1;
  frame.write(json, FRAME_PREFIX_BYTES);
  if (typeof body === "string") frame.write(body, FRAME_PREFIX_BYTES + headLength);
  else frame.set(body, FRAME_PREFIX_BYTES + headLength);
  return frame;
}

/** Returns a chunk handler, which throws on a frame that is malformed or exceeds `maxBytes`. */
export function createFrameReader(
  onFrame: (head: unknown, body: FrameBody) => void,
  maxBytes = Number.POSITIVE_INFINITY,
): (chunk: Buffer) => void {
  let frame = Buffer.allocUnsafe(FRAME_PREFIX_BYTES);
  let frameOffset = 0;
  return (chunk) => {
    for (let chunkOffset = 0; chunkOffset < chunk.length;) {
      const copied = chunk.copy(frame, frameOffset, chunkOffset);
      chunkOffset += copied;
      frameOffset += copied;
      if (frameOffset < frame.length) return;
      const headEnd = FRAME_PREFIX_BYTES + frame.readUInt32LE(0);
      const length = headEnd + frame.readUInt32LE(4);
      if (length > maxBytes) throw new RangeError(`The frame has ${length} bytes, which exceeds ${maxBytes}.`);
      if (length > frame.length) {
        const prefix = frame;
        frame = Buffer.allocUnsafe(length);
        prefix.copy(frame);
        continue;
      }
      const head: unknown = JSON.parse(frame.toString("utf8", FRAME_PREFIX_BYTES, headEnd));
      const body = frame[8] === 0 ? frame.toString("utf8", headEnd) : frame.subarray(headEnd);
      frame = Buffer.allocUnsafe(FRAME_PREFIX_BYTES);
      frameOffset = 0;
      onFrame(head, body);
    }
  };
}

import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTempDirectory } from "./directories.ts";

const decodeHex = (digits) => Buffer.from(digits, "hex");

/** One DER value (ITU-T X.690). */
function encodeDer(tag, ...parts) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}
const encodeSequence = (...parts) => encodeDer(0x30, ...parts);

/** Creates a self-signed certificate for `name` and 127.0.0.1 (RFC 5280), so that tests need no openssl. */
export function createSelfSignedCertificate(name = "localhost") {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = encodeSequence(decodeHex("06082a8648ce3d040302"));
  const subject = encodeSequence(encodeDer(0x31, encodeSequence(decodeHex("0603550403"), encodeDer(0x0c, name))));
  const validity = encodeSequence(encodeDer(0x17, "200101000000Z"), encodeDer(0x18, "99991231235959Z"));
  const altNames = encodeSequence(
    decodeHex("0603551d11"),
    encodeDer(0x04, encodeSequence(encodeDer(0x82, name), encodeDer(0x87, [127, 0, 0, 1]))),
  );
  const spki = publicKey.export({ type: "spki", format: "der" });
  const signed = encodeSequence(
    decodeHex("a003020102020101"),
    ecdsaWithSha256,
    subject,
    validity,
    subject,
    spki,
    encodeDer(0xa3, encodeSequence(altNames)),
  );
  const certificate = encodeSequence(signed, ecdsaWithSha256, encodeDer(0x03, [0], sign("sha256", signed, privateKey)));

  const cert = new X509Certificate(certificate).toString();
  const key = privateKey.export({ type: "pkcs8", format: "pem" });
  const directory = createTempDirectory();
  const [certFile, keyFile] = [join(directory, "cert.pem"), join(directory, "key.pem")];
  writeFileSync(certFile, cert);
  writeFileSync(keyFile, key);
  return { cert, key, certFile, keyFile };
}

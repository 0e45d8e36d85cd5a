import { spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, request } from "undici";
import { retry } from "zx";
import { createSelfSignedCertificate } from "./certificate.ts";
import { installCondaPackages } from "./conda.ts";
import { createTempDirectory } from "./directories.ts";
import { findFreePort } from "./mock-api.ts";

/**
 * Starts etcd and a kube-apiserver on loopback, with no nodes and no controllers. `caFile` is its private CA, and
 * `read(path)` gets a path's text as the administrator whose token is `token`.
 */
export async function startKubernetes() {
  const bin = await installCondaPackages("kubernetes-server=1.34.3", "etcd");
  const directory = createTempDirectory();
  const [port, clientPort, peerPort] = await Promise.all([findFreePort(), findFreePort(), findFreePort()]);
  const [url, etcd, peer] = [
    `https://127.0.0.1:${port}`,
    `http://127.0.0.1:${clientPort}`,
    `http://127.0.0.1:${peerPort}`,
  ];
  const token = randomUUID();
  const { cert, certFile, keyFile } = createSelfSignedCertificate();
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(join(directory, "accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  writeFileSync(join(directory, "tokens.csv"), `${token},tester,1,"system:masters"\n`);

  const start = (program, flags) => {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(join(bin, program), args, { cwd: directory, env: {}, stdio: "ignore" });
    return { child, exited: once(child, "exit") };
  };
  const processes = [
    start("etcd", {
      "listen-client-urls": etcd,
      "advertise-client-urls": etcd,
      "listen-peer-urls": peer,
      "initial-advertise-peer-urls": peer,
      "initial-cluster": `default=${peer}`,
    }),
    start("kube-apiserver", {
      "etcd-servers": etcd,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": port,
      "tls-cert-file": certFile,
      "tls-private-key-file": keyFile,
      "endpoint-reconciler-type": "none",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "service-account-key-file": "accounts.key",
      "service-account-signing-key-file": "accounts.key",
      "service-account-issuer": url,
      "service-cluster-ip-range": "10.0.0.0/24",
      "disable-admission-plugins": "ServiceAccount",
    }),
  ];

  const dispatcher = new Agent({ connect: { ca: cert } });
  const read = async (path) => {
    const { statusCode, body } = await request(url + path, {
      dispatcher,
      headers: { authorization: `Bearer ${token}`, accept: "application/json" },
    });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`${path} returned ${statusCode}: ${text}`);
    return text;
  };
  const stop = async () => {
    for (const { child } of processes) child.kill("SIGKILL");
    await Promise.all([dispatcher.destroy(), ...processes.map(({ exited }) => exited)]);
  };
  await retry(480, 250, () => read("/readyz").then(() => read("/api/v1/namespaces/default"))).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, token, caFile: certFile, read, stop };
}

// The entry point `<package>/client`, which exposes the programs' client to Node code.
import { debuglog } from "node:util";
import type { CallReply } from "../core/calls.ts";
import { PackageCatalog } from "../core/catalog/package-catalog.ts";
import { type Environment, Settings } from "../core/settings/settings.ts";
import { explainUnknownMember, getMemberKind, listMembers } from "../core/types/describe/members.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import { PackageGateway } from "../gateway/package-gateway.ts";
import type { Session } from "../gateway/session/options.ts";
import { type ClientGlobals, createClientGlobals } from "./api/client-globals.ts";
import { collectPages } from "./api/pagination/paginate.ts";
import { applySettingOverrides, exportHookVariables } from "./setting-overrides.ts";

export { ApiError } from "./api/reply.ts";

const catalog = new PackageCatalog();

function openSession(overrides: Environment): Session {
  const { envPrefix, apis } = catalog.getManifest();
  const settings = new Settings(envPrefix, applySettingOverrides(envPrefix, process.env, overrides, apis));
  const overridesEnvFile = settings.env[`${envPrefix}ENV_FILE`] !== process.env[`${envPrefix}ENV_FILE`];
  if (!overridesEnvFile) exportHookVariables(envPrefix, process.env, apis);
  return new PackageGateway(catalog, settings).createSession({ isLongLived: true });
}

/** Notes are printed only under `NODE_DEBUG`, so an incomplete or unconfirmed result also emits a warning. */
function warnIfUnreliable(reply: CallReply): CallReply {
  if (reply.incomplete || reply.unconfirmed) process.emitWarning(reply.notes?.join(" ") ?? "", "ApiWarning");
  return reply;
}

type Client = Pick<ClientGlobals, "api" | "paginate" | "files">;

function createSessionClient(getSession: () => Session): Client {
  const { api, paginate, files } = createClientGlobals({
    listMembers: (group) => listMembers(catalog.combinedView(), group),
    getMemberKind: (name) => getMemberKind(catalog.combinedView(), name),
    explainUnknownMember: (name) => explainUnknownMember(catalog.combinedView(), name),
    sendCall: (call) => getSession().send(call).then(warnIfUnreliable),
    collectPages,
    addNote: debuglog("codemode"),
  });
  return { api, paginate, files };
}

/** `settings` override the environment's. Their names omit the package's prefix. */
export function createClient(settings: Environment = {}): Client {
  const session = openSession(settings);
  return createSessionClient(() => session);
}

// The environment is read at the first call, so that code may load it after its imports.
export const { api, paginate, files } = createSessionClient(createLazyValue(() => openSession({})));

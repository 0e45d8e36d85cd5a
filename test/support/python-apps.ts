import { join } from "node:path";
import { installCondaPackages } from "./conda.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";
import { findFreePort } from "./mock-api.ts";
import { startNginx, startService } from "./services.ts";

/** The only account of each app. `POST /token` returns its token, and `/expire` invalidates every login. */
export const ACCOUNT = {
  username: "ada",
  password: "a-long-password",
  token: "5f1c9e7b3d2a48c6b0e4f7a19d3c5b82e6a07f41",
};

export const FASTAPI_APP = join(REPOSITORY_ROOT, "test/live/apps/fastapi_shop.py");

async function startApp(file, packages, fixedPort = undefined) {
  const python = join(await installCondaPackages(...packages), "python");
  const port = fixedPort ?? (await findFreePort());
  const args = [file, `${port}`, ACCOUNT.username, ACCOUNT.password, ACCOUNT.token];
  return startService(python, args, port, createTempDirectory());
}

/** A real FastAPI service, whose spec is at `/openapi.json` and whose documentation is at `/docs`. */
export function startFastApi(file = FASTAPI_APP, port = undefined) {
  return startApp(file, ["fastapi-core", "uvicorn", "python-multipart"], port);
}

/** A real Django REST Framework service, whose spec is at `/openapi.json` and whose documentation is at `/docs/`. */
export function startDjango() {
  return startApp(join(REPOSITORY_ROOT, "test/live/apps/django_shop.py"), [
    "djangorestframework",
    "uritemplate",
    "inflection",
  ]);
}

/** An nginx with its default `proxy_pass`, which rewrites `Host`, so that the app's links name the app's own port. */
export function startReverseProxy(appUrl) {
  return startNginx(`location / { proxy_pass ${appUrl}; }`);
}

// Loads the rest of the sandbox process's code from inherited file descriptors.
import { compileFunction } from "node:vm";
import { type OpenFiles, readOpenFile } from "../../core/catalog/package-files.ts";
import type { LazyBundleName } from "../protocol/services.ts";

/** Bundled separately, because most processes never need them. */
interface LazyModules {
  quickjs: typeof import("./engines/quickjs.ts");
  "strip-types": typeof import("./source/strip-types.ts");
}

export class BundleLoader {
  readonly #files: OpenFiles;
  readonly #sources = new Map<string, string>();
  readonly #modules = new Map<string, unknown>();

  constructor(files: OpenFiles) {
    this.#files = files;
  }

  /** Returns an expression for a bundle's main function. V8 parses this form once, and other forms twice. */
  getIsolateSource(name: "core" | LazyBundleName): string {
    return this.#sources.getOrInsertComputed(name, () => {
      const code = readOpenFile(this.#files, `runtime/isolate/${name}.entry.js`);
      return `(function (bundle) { "use strict"; ${code}\nreturn bundle.main })({})`;
    });
  }

  getWorkerSource(name: string): string {
    return readOpenFile(this.#files, `runtime/worker/${name}.js`).toString();
  }

  loadModule<Name extends keyof LazyModules>(name: Name): LazyModules[Name] {
    return this.#modules.getOrInsertComputed(name, () => {
      const module = { exports: {} };
      const parameters = ["module", "require", "__dirname"];
      compileFunction(this.getWorkerSource(name), parameters, { filename: name })(module, require, ".");
      return module.exports;
    }) as LazyModules[Name];
  }
}

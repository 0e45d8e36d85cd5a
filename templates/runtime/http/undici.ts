// undici is CommonJS, so a bundle can load it lazily, with its exports by name, only through a module of our own.
export { EnvHttpProxyAgent, fetch } from "undici";

// Imported dynamically when the first cookie arrives, so that startup does not load the library.
export { Cookie, CookieJar } from "tough-cookie";

/** Invalid user input. The CLI prints the message and exits with code 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** The package was written, but its types did not compile, it could not be installed, or it did not start. */
export class InstallError extends Error {
  override name = "InstallError";
}

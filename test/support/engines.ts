/** The values of `SANDBOX`, the default first. */
export const ENGINES = ["isolated-vm", "quickjs"];

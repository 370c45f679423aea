/** Whether a value is an address that may be opened. Any other stays text. */
export const webAddress = (value: unknown): value is string =>
  typeof value === "string" && /^(https?:\/\/|mailto:)\S+$/i.test(value);

/** Whether a value is a picture that needs no network. */
export const inlineImage = (value: unknown): value is string => typeof value === "string" && /^data:image\//i.test(value);

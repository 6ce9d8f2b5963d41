// Header values, captures and multipart bodies are held as text with one character for each byte.

/** The UTF-8 bytes of a text, one to a character. */
export const asLatin1 = (text: string): string => Buffer.from(text).toString('latin1');

/** The text that such bytes spell in UTF-8. */
export const fromLatin1 = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** Where one `NAME=value` stands in a .env file. The values themselves are read by dotenv. */
export interface Assignment {
  readonly name: string;
  readonly start: number;
  /** Just past its line end. */
  readonly end: number;
  /** Its indentation and any `export`. */
  readonly lead: string;
  /** The value as written, with its quotes. */
  readonly written: string;
  /** From the "#" on, or empty. */
  readonly comment: string;
  readonly lineEnd: string;
}

// Every assignment is matched, so that a line inside someone's quoted value is not taken for one.
const ASSIGNMENT =
  /^([ \t]*(?:export[ \t]+)?)([\w.-]+)(?:[ \t]*=|:[ \t])([ \t]*(?:'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`)?[^#\r\n]*)([^\r\n]*)(\r\n?|\n|$)/gm;

export function assignmentsIn(text: string): Assignment[] {
  return Array.from(text.matchAll(ASSIGNMENT), (match) => {
    const [whole, lead = '', name = '', written = '', comment = '', lineEnd = ''] = match;
    return { name, start: match.index, end: match.index + whole.length, lead, written, comment, lineEnd };
  });
}

/** Why programs would disagree on this value, and what to do about it. */
export function ambiguityOf({ written, comment }: Assignment): [problem: string, fix: string] | undefined {
  const value = written.trim();
  if (!/^'.*'$/s.test(value) && /\$[{(]|^"?\$[A-Z_][A-Z\d_]*"?$/.test(value))
    return [
      'refers to another variable or a command, and rolchat expands neither',
      'Write the value itself, or export it. If the "$" belongs to the value, put it in single quotes.',
    ];
  if (/^["'`]/.test(value) && !/^(["'`]).*\1$/s.test(value))
    return ['has a quote that does not enclose it', 'Close the quote, or remove it.'];
  if (/^[“”‘’]/.test(value)) return ['is in curly quotes', 'Remove them, or use straight ones.'];
  if (comment !== '' && !/[\s"'`]$/.test(written))
    return [
      'has a "#", at which some programs cut it off',
      'Put the value in single quotes, or a space before the comment.',
    ];
  return undefined;
}

/** A value of `undefined` removes the variable. */
export type DotenvChanges = Readonly<Record<string, string | undefined>>;

// Every assignment is matched, so that a line inside someone's quoted value is not taken for one.
const ASSIGNMENT =
  /^([ \t\ufeff]*(?:export[ \t]+)?)([\w.-]+)([ \t]*=[ \t]*|:[ \t]+)(?:'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|[^#\r\n]*?)([ \t]*(?:#[^\r\n]*)?(?:\r?\n|$))/gm;

/** Such a file may be sourced by a shell, which must find nothing in it to expand. */
function written(value: string): string {
  if (/^[\w.:+/=-]+$/.test(value)) return value;
  if (/['\p{Cc}]/u.test(value))
    throw new Error('the secret has a character that a .env file cannot hold safely');
  return `'${value}'`;
}

/** Changes values in place and appends the new ones, in the file's own style. */
export function editDotenv(text: string, changes: DotenvChanges): string {
  const missing = new Map(Object.entries(changes));
  const edited = text.replace(
    ASSIGNMENT,
    (whole, lead: string, name: string, equals: string, rest: string) => {
      if (!Object.hasOwn(changes, name)) return whole;
      missing.delete(name);
      const value = changes[name];
      return value === undefined ? '' : lead + name + equals + written(value) + rest;
    },
  );
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const lead = /^[ \t]*export[ \t]/m.test(text) ? 'export ' : '';
  const added = [...missing]
    .map(([name, value]) => (value === undefined ? '' : `${lead}${name}=${written(value)}${lineEnd}`))
    .join('');
  return edited + (added && /[^\n]$/.test(edited) ? lineEnd : '') + added;
}

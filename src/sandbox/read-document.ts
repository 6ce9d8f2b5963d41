import type { Context } from 'hono';
import * as v from 'valibot';
import { usageFailure } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';

export async function readDocument<Schema extends v.GenericSchema>(
  context: Context,
  schema: Schema,
): Promise<v.InferOutput<Schema>> {
  const result = v.safeParse(schema, parseJson(await context.req.text()));
  if (result.success) return result.output;
  throw usageFailure(
    'invalid_request',
    `The request's "${v.getDotPath(result.issues[0]) ?? 'body'}" is missing or wrong.`,
    'Use the rolchat sandbox commands.',
  );
}

// Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... node receiver.mjs
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';

const MAX_BODY_BYTES = 5 * 2 ** 20;
const MAX_ID_LENGTH = 255;
const TOLERANCE_SECONDS = 300;
const NONCE_SECONDS = 600;
const EVENT_SECONDS = 7 * 24 * 3600;

const { ROLCHAT_WEBHOOK_SECRET, ROLCHAT_WEBHOOK_SECRET_PREVIOUS, PORT } = process.env;
if (!ROLCHAT_WEBHOOK_SECRET) {
  console.error('Set ROLCHAT_WEBHOOK_SECRET.');
  process.exit(1);
}
const secrets = [ROLCHAT_WEBHOOK_SECRET, ROLCHAT_WEBHOOK_SECRET_PREVIOUS].filter(Boolean);

// Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
async function handle(event) {
  console.log(`handled ${event.id}`);
}

// These claims live in one process. In production use Redis: claim is `SET key 1 NX EX seconds`,
// release is `DEL key`, and the answer is 503 when Redis cannot be reached.
const claims = new Map();

// Atomic, since nothing is awaited between the look and the write.
function claim(key, seconds) {
  if (claims.has(key)) return false;
  claims.set(key, setTimeout(release, seconds * 1000, key));
  return true;
}

function release(key) {
  clearTimeout(claims.get(key));
  claims.delete(key);
}

const isId = (value) => typeof value === 'string' && value !== '' && value.length <= MAX_ID_LENGTH;

const isFresh = (timestamp) =>
  /^\d{1,12}$/.test(timestamp) && Math.abs(Math.floor(Date.now() / 1000) - timestamp) <= TOLERANCE_SECONDS;

function isSigned(signature, timestamp, body) {
  const hex = /^sha256=([0-9a-fA-F]{64})$/.exec(signature)?.[1];
  if (!hex) return false;
  const digest = (secret) => createHmac('sha256', secret).update(`${timestamp}.`).update(body).digest();
  return secrets.some((secret) => timingSafeEqual(digest(secret), Buffer.from(hex, 'hex')));
}

function parse(body) {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

// Reads to the end even past the limit, or the sender would see a broken connection and not the 413.
async function readBody(request) {
  const pieces = [];
  let size = 0;
  for await (const piece of request) {
    size += piece.length;
    if (size <= MAX_BODY_BYTES) pieces.push(piece);
  }
  return size <= MAX_BODY_BYTES ? Buffer.concat(pieces) : undefined;
}

async function receive(request) {
  if (request.method !== 'POST') return 405;
  const body = await readBody(request);
  if (!body) return 413;

  const header = (name) => request.headers[`x-rolchat-${name}`] ?? '';
  if (!isFresh(header('timestamp'))) return 400;
  if (!isSigned(header('signature'), header('timestamp'), body)) return 401;
  if (!isId(header('nonce'))) return 400;
  if (!claim(`nonce:${header('nonce')}`, NONCE_SECONDS)) return 409;

  // The id comes from the body, because X-RolChat-Event-Id is not signed.
  const event = parse(body);
  if (!isId(event?.id)) return 400;
  if (!claim(`event:${event.id}`, EVENT_SECONDS)) return 200;
  try {
    await handle(event);
  } catch (error) {
    release(`event:${event.id}`); // Or the retry would count as a duplicate.
    throw error;
  }
  return 200;
}

createServer(async (request, response) => {
  response.statusCode = await receive(request).catch((error) => {
    console.error(error);
    return 500;
  });
  response.end();
}).listen(Number(PORT || 3000), '127.0.0.1');

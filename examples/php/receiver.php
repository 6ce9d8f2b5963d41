<?php

// Receives RolChat plugin webhooks.
// Run: ROLCHAT_WEBHOOK_SECRET=... php -S 127.0.0.1:${PORT:-3000} receiver.php

declare(strict_types=1);

const MAX_BODY_BYTES = 5 * 2 ** 20;
const MAX_ID_LENGTH = 255;
const TOLERANCE_SECONDS = 300;
const NONCE_SECONDS = 600;
const EVENT_SECONDS = 7 * 24 * 3600;

/**
 * Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
 *
 * @param array<string, mixed> $event
 */
function handle(array $event): void
{
    file_put_contents('php://stdout', "handled {$event['id']}\n");
}

final class StoreDown extends RuntimeException
{
}

// These claims are files on one machine, and expired ones are not swept. In production use Redis:
// claim is `SET key 1 NX EX seconds`, release is `DEL key`, and a Redis error is StoreDown.
function claim(string $key, int $seconds): bool
{
    $file = lockClaim($key);
    if ((int) stream_get_contents($file) >= time()) {
        return false;
    }
    if (!rewind($file) || !@fwrite($file, (string) (time() + $seconds))) {
        throw new StoreDown('Cannot write a claim.');
    }
    return true;
}

function release(string $key): void
{
    ftruncate(lockClaim($key), 0);
}

/** @return resource The file that holds a claim's expiry, locked until it goes out of scope. */
function lockClaim(string $key)
{
    $folder = sys_get_temp_dir() . '/rolchat-claims';
    @mkdir($folder, 0700);
    $file = @fopen("$folder/" . hash('sha256', $key), 'c+');
    return $file && flock($file, LOCK_EX) ? $file : throw new StoreDown("Cannot lock a claim in $folder.");
}

function isId(mixed $value): bool
{
    return is_string($value) && $value !== '' && strlen($value) <= MAX_ID_LENGTH;
}

function isFresh(string $timestamp): bool
{
    return preg_match('/\A[0-9]{1,12}\z/', $timestamp) && abs(time() - (int) $timestamp) <= TOLERANCE_SECONDS;
}

function isSigned(string $signature, string $timestamp, string $body): bool
{
    if (!preg_match('/\Asha256=([0-9a-fA-F]{64})\z/', $signature, $match)) {
        return false;
    }
    foreach (array_filter([getenv('ROLCHAT_WEBHOOK_SECRET'), getenv('ROLCHAT_WEBHOOK_SECRET_PREVIOUS')]) as $secret) {
        if (hash_equals(hash_hmac('sha256', "$timestamp.$body", $secret), strtolower($match[1]))) {
            return true;
        }
    }
    return false;
}

function rolchatHeader(string $name): string
{
    return trim($_SERVER["HTTP_X_ROLCHAT_$name"] ?? '', " \t");
}

function receive(): int
{
    if (!getenv('ROLCHAT_WEBHOOK_SECRET')) {
        error_log('Set ROLCHAT_WEBHOOK_SECRET.');
        return 500;
    }
    if ($_SERVER['REQUEST_METHOD'] !== 'POST') {
        return 405;
    }
    $body = (string) file_get_contents('php://input', length: MAX_BODY_BYTES + 1);
    if (strlen($body) > MAX_BODY_BYTES) {
        return 413;
    }

    if (!isFresh(rolchatHeader('TIMESTAMP'))) {
        return 400;
    }
    if (!isSigned(rolchatHeader('SIGNATURE'), rolchatHeader('TIMESTAMP'), $body)) {
        return 401;
    }
    if (!isId(rolchatHeader('NONCE'))) {
        return 400;
    }
    if (!claim('nonce:' . rolchatHeader('NONCE'), NONCE_SECONDS)) {
        return 409;
    }

    // The id comes from the body, because X-RolChat-Event-Id is not signed.
    $event = json_decode($body, associative: true);
    if (!is_array($event) || !isId($event['id'] ?? null)) {
        return 400;
    }
    if (!claim("event:{$event['id']}", EVENT_SECONDS)) {
        return 200;
    }
    try {
        handle($event);
    } catch (Throwable $error) {
        release("event:{$event['id']}"); // Or the retry would count as a duplicate.
        throw $error;
    }
    return 200;
}

try {
    http_response_code(receive());
} catch (Throwable $error) {
    error_log((string) $error);
    http_response_code($error instanceof StoreDown ? 503 : 500);
}

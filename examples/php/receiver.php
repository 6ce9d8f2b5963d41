<?php

// Receives RolChat plugin webhooks.
// Run: ROLCHAT_WEBHOOK_SECRET=... php -S 127.0.0.1:${PORT:-3000} receiver.php

declare(strict_types=1);

const MAX_BODY_BYTES = 5 * 2 ** 20;
const MAX_ID_LENGTH = 255;
const TOLERANCE_SECONDS = 300;
const NONCE_SECONDS = 600;
const EVENT_SECONDS = 32 * 24 * 3600; // A dead letter can be replayed for 30 days.
const CLAIMS = __DIR__ . '/.rolchat-claims';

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

/** @return resource Each nonce and each event is a file, so a restart forgets nothing. */
function openClaim(string $kind, string $id)
{
    @mkdir(CLAIMS, 0700);
    return @fopen(CLAIMS . "/$kind-" . hash('sha256', $id), 'c+') ?: throw new StoreDown('Cannot write in ' . CLAIMS);
}

function isFirstUse(string $nonce): bool
{
    $file = openClaim('nonce', $nonce);
    flock($file, LOCK_EX);
    return fstat($file)['size'] === 0 && (@fwrite($file, 'used') ?: throw new StoreDown('Cannot write a nonce.'));
}

/**
 * The lease on an event is a lock on its file, which ends with this request however that ends.
 *
 * @param array<string, mixed> $event
 */
function handleOnce(array $event): int
{
    $file = openClaim('event', $event['id']);
    if (!flock($file, LOCK_EX | LOCK_NB)) {
        return 503; // The first copy may still fail, so the sender must try again.
    }
    if (fstat($file)['size'] === 0) {
        handle($event);
        fwrite($file, 'handled');
    }
    return 200;
}

function sweep(): void
{
    foreach (new FilesystemIterator(CLAIMS) as $path => $file) {
        $life = str_starts_with($file->getFilename(), 'nonce') ? NONCE_SECONDS : EVENT_SECONDS;
        if (time() - (@filemtime($path) ?: time()) > $life) {
            @unlink($path);
        }
    }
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
    $until = (string) getenv('ROLCHAT_WEBHOOK_SECRET_PREVIOUS_UNTIL');
    $isOverlap = $until === '' || time() < (is_numeric($until) ? (int) $until : (int) strtotime($until));
    $previous = $isOverlap ? getenv('ROLCHAT_WEBHOOK_SECRET_PREVIOUS') : false;
    foreach (array_filter([getenv('ROLCHAT_WEBHOOK_SECRET'), $previous]) as $secret) {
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
    if (!isFirstUse(rolchatHeader('NONCE'))) {
        return 409;
    }

    // The id comes from the body, because X-RolChat-Event-Id is not signed.
    $event = json_decode($body, associative: true);
    if (!is_array($event) || !isId($event['id'] ?? null)) {
        return 400;
    }
    if (random_int(1, 1000) === 1) {
        sweep();
    }
    return handleOnce($event);
}

// After die() or a fatal error, the status stays as it is set here. Whatever is printed goes nowhere.
http_response_code(500);
ob_start(fn (): string => '');
try {
    http_response_code(receive());
} catch (Throwable $error) {
    error_log((string) $error);
    http_response_code($error instanceof StoreDown ? 503 : 500);
}

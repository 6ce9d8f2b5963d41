import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { freePort, newUlid, SECRET, sendAll, signedRequests } from './load.js';
import { median } from './statistics.js';

const RUNS = 3;
const WARM_UP = 10_000;
const MEASURED = 30_000;
const WEEK_MS = 7 * 86_400_000;
const LISTEN = ['bin/rolchat.js', 'listen', '--quiet', '--port', '0'];

async function start(command, args, env, readyPattern) {
  const child = spawn(command, args, {
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const ready = await new Promise((resolve, reject) => {
    child.on('error', reject).on('exit', () => reject(new Error(`${command} ${args[0]} did not start`)));
    child.stdout.on('data', (piece) => readyPattern.test(piece) && resolve(readyPattern.exec(piece)));
  });
  return { child, ready, stop: () => child.kill() && once(child, 'exit') };
}

async function startRedis() {
  const port = await freePort();
  const redis = await start(
    'redis-server',
    ['--port', String(port), '--bind', '127.0.0.1', '--save', ''],
    {},
    /Ready to accept/,
  );
  return { ...redis, url: `redis://127.0.0.1:${port}` };
}

/** A state folder that remembers this many events of the last week. */
function seededState(folder, count) {
  spawnSync(process.execPath, [...LISTEN, '--state-dir', folder, '--secret', SECRET, '--timeout', '0']);
  const database = new Database(join(folder, 'state.db'));
  const insert = database.prepare('INSERT INTO claims VALUES (?, NULL, ?)');
  const firstMs = Date.now() - WEEK_MS + 3_600_000;
  database.transaction(() => {
    for (let index = 0; index < count; index += 1) {
      const timeMs = firstMs + Math.floor((index * (WEEK_MS - 3_600_000)) / count);
      insert.run([Buffer.from(`rolchat:event:evt_${newUlid(timeMs)}`), timeMs + WEEK_MS]);
    }
  })();
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  return folder;
}

function peakMegabytes(pid) {
  const status = `/proc/${pid}/status`;
  return existsSync(status)
    ? Number(/VmHWM:\s+(\d+)/.exec(readFileSync(status, 'utf8'))[1]) / 1024
    : Number.NaN;
}

async function measure({ args, seed, needsRedis }, stateDir) {
  if (seed) cpSync(seed, stateDir, { recursive: true, filter: (path) => !/-(shm|wal)$/.test(path) });
  const redis = needsRedis ? await startRedis() : undefined;
  const env = {
    ROLCHAT_WEBHOOK_SECRET: SECRET,
    ROLCHAT_STATE_DIR: stateDir,
    ...(redis && { REDIS_URL: redis.url, ROLCHAT_STORE: redis.url }),
  };
  const server = await start(process.execPath, args, env, /127\.0\.0\.1:(\d+)/);
  try {
    const [warmUp, measured] = [signedRequests(WARM_UP), signedRequests(MEASURED)];
    await sendAll(Number(server.ready[1]), warmUp);
    return {
      ...(await sendAll(Number(server.ready[1]), measured)),
      megabytes: peakMegabytes(server.child.pid),
    };
  } finally {
    await server.stop();
    await redis?.stop();
    rmSync(stateDir, { recursive: true, force: true });
  }
}

export async function benchThroughput() {
  // On the project's own disk: the system's temporary folder may be in memory, where a sync is free.
  const scratch = mkdtempSync(join('node_modules', '.bench-'));
  const contenders = {
    'bare node:http': { args: ['bench/bare-server.js'] },
    'Express + Redis': { args: ['bench/express-server.js'], needsRedis: true },
    'listen, SQLite': { args: LISTEN },
    'listen, memory': { args: [...LISTEN, '--store', 'memory'] },
    'listen, Redis': { args: LISTEN, needsRedis: true },
    'SQLite, 100,000 ids': { args: LISTEN, seed: seededState(join(scratch, 'few'), 100_000) },
    'SQLite, 1,000,000 ids': { args: LISTEN, seed: seededState(join(scratch, 'many'), 1_000_000) },
  };
  const runs = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  try {
    // Taking turns spreads the machine's moods over all of them.
    for (let run = 0; run < RUNS; run += 1) {
      for (const [name, contender] of Object.entries(contenders))
        runs[name].push(await measure(contender, join(scratch, 'state')));
    }
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }

  const figure = (name, key) => median(runs[name].map((run) => run[key]));
  const ratio = (name, base) => Number((figure(name, 'rate') / figure(base, 'rate')).toFixed(2));
  const row = (name) => ({
    '2xx a second': Math.round(figure(name, 'rate')),
    'of bare': ratio(name, 'bare node:http'),
    'x Express': ratio(name, 'Express + Redis'),
    'p99 ms': Number(figure(name, 'p99Ms').toFixed(1)),
    'peak MB': Math.round(figure(name, 'megabytes')),
    refused: figure(name, 'refused'),
  });
  console.log(`\nThroughput, medians of ${RUNS} runs of ${MEASURED} deliveries of 1 KB over 64 connections`);
  console.table(Object.fromEntries(Object.keys(contenders).map((name) => [name, row(name)])));
  console.log(`1,000,000 ids against 100,000: ${ratio('SQLite, 1,000,000 ids', 'SQLite, 100,000 ids')}`);
}

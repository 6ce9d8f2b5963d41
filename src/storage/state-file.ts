import { join } from 'node:path';
import type { Schema } from './database.ts';

export function stateFilePath(stateDir: string): string {
  return join(stateDir, 'state.db');
}

export const STATE_SCHEMA: Schema = {
  applicationId: 0x524c4331,
  migrations: [
    `CREATE TABLE claims (
       key BLOB PRIMARY KEY,
       owner BLOB, -- NULL once committed
       expires_at INTEGER NOT NULL
     ) STRICT, WITHOUT ROWID;
     CREATE INDEX claims_by_expiry ON claims (expires_at);

     CREATE TABLE deliveries (
       sequence INTEGER PRIMARY KEY AUTOINCREMENT,
       received_at INTEGER NOT NULL,
       outcome BLOB NOT NULL,
       provider BLOB NOT NULL,
       event_id BLOB,
       event_type BLOB,
       details BLOB NOT NULL, -- JSON
       body BLOB NOT NULL
     ) STRICT;`,
  ],
};

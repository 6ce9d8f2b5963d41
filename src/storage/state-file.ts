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

     CREATE TABLE deliveries (
       sequence INTEGER PRIMARY KEY,
       shelf INTEGER NOT NULL,
       size INTEGER NOT NULL,
       recovered INTEGER NOT NULL DEFAULT 0, -- a failed delivery that has been replayed with success
       received_at INTEGER NOT NULL,
       outcome BLOB NOT NULL,
       provider BLOB NOT NULL,
       event_id BLOB,
       event_type BLOB,
       details BLOB NOT NULL, -- JSON
       body BLOB NOT NULL
     ) STRICT;
     CREATE INDEX deliveries_by_shelf ON deliveries (shelf);

     -- Running totals, so that the limits are kept without counting. Ids are never used again.
     CREATE TABLE shelves (shelf INTEGER PRIMARY KEY, count INTEGER NOT NULL, bytes INTEGER NOT NULL, last_sequence INTEGER NOT NULL) STRICT;
     INSERT INTO shelves VALUES (0, 0, 0, 0), (1, 0, 0, 0);`,
  ],
};

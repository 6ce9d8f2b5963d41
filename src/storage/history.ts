import { type Delivery, deliveryId, type RecordedDelivery, sequenceOf } from '../receive/delivery.ts';
import type { Database } from './database.ts';
import { DELIVERY_COLUMNS, fromRow, toRow } from './delivery-row.ts';

/** What `listen` received. Writes join whichever transaction is open. */
export class History {
  constructor(private readonly database: Database) {}

  add(delivery: Delivery): string {
    const sql = `INSERT INTO deliveries (${DELIVERY_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)`;
    return deliveryId(this.database.run(sql, toRow(delivery)).lastRowId);
  }

  amend(delivery: RecordedDelivery): void {
    const sql = `UPDATE deliveries SET (${DELIVERY_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE sequence = ?`;
    this.database.run(sql, [...toRow(delivery), sequenceOf(delivery.id)]);
  }

  /** Takes an id or "latest". */
  find(id: string): RecordedDelivery | undefined {
    const select = `SELECT sequence, ${DELIVERY_COLUMNS} FROM deliveries`;
    const row =
      id === 'latest'
        ? this.database.get(`${select} ORDER BY sequence DESC LIMIT 1`)
        : this.database.get(`${select} WHERE sequence = ?`, [sequenceOf(id)]);
    return row && fromRow(row);
  }

  /** Newest first, and without bodies. */
  list(limit: number): RecordedDelivery[] {
    const columns = DELIVERY_COLUMNS.replace('body', "x''");
    return this.database
      .all(`SELECT sequence, ${columns} FROM deliveries ORDER BY sequence DESC LIMIT ?`, [limit])
      .map(fromRow);
  }
}

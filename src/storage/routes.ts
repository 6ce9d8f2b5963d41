import type { StoredRoute } from '../history/stored-route.ts';
import type { Database } from './database.ts';
import { POOLS } from './state-file.ts';

/** Old rows have this in place of a route. */
export const NO_ROUTE = 0;

/** The routes that have ever taken a delivery. One that differs in anything but its secret's place is another. */
export class Routes {
  readonly #known = new Map<number, StoredRoute>();

  constructor(private readonly database: Database) {}

  /** Call it inside a transaction. */
  register({ secretAddress, ...route }: StoredRoute): number {
    const { database } = this;
    const details = JSON.stringify(route);
    // Numbers start at 1, as 0 stands for no route.
    database.run('INSERT OR IGNORE INTO routes (details) VALUES (?)', [details]);
    const id = database.get('SELECT id FROM routes WHERE details = ?', [details])?.number('id') ?? NO_ROUTE;
    database.insert(
      'pools',
      Object.values(POOLS).map((pool) => ({ route_id: id, pool, count: 0, bytes: 0 })),
      'INSERT OR IGNORE',
    );
    // The route's present secrets are those of the listener that served it last.
    for (const [otherId, other] of this.all()) {
      if (other.scope !== route.scope || other.provider !== route.provider || other.project !== route.project)
        continue;
      database.run('UPDATE routes SET secret_address = ? WHERE id = ?', [
        secretAddress && JSON.stringify(secretAddress),
        otherId,
      ]);
    }
    return id;
  }

  all(): ReadonlyMap<number, StoredRoute> {
    for (const row of this.database.all('SELECT id, details, secret_address FROM routes')) {
      const address = row.optionalText('secret_address');
      this.#known.set(row.number('id'), {
        ...row.json<StoredRoute>('details'),
        secretAddress: address && JSON.parse(address),
      });
    }
    return this.#known;
  }

  find(id: number): StoredRoute | undefined {
    return id === NO_ROUTE ? undefined : (this.#known.get(id) ?? this.all().get(id));
  }
}

// Each database library behind one shape, used as its own documentation shows:
//   transaction(work)    gives `work` the library's own handle, and rolls back if it throws
//   savepoint(tx, work)  does the same inside `tx`
//   wrap(tx)             is what the outbox takes
//   run(tx, text)        runs a statement of the app's own
//   migrate(text)        runs one as a migration would
//   outsiders            are handles that would commit by themselves
//   misused              matches their refusal, if the wrapper makes it
//   codeOf(error)        finds the database's code
//   ended                matches the library's own refusal of a transaction that is over, if it has one
import { openDrizzle, openKnex, openControlledKysely, openKysely } from './builders.js';
import { openCallbackMysql2, openMysql2, openPg } from './drivers.js';
import {
  openInjectedMikroOrm,
  openMikroOrm,
  openPrisma,
  openQueryRunner,
  openSequelize,
  openTypeOrm,
} from './orms.js';

const ON_BOTH = {
  "TypeORM's manager": openTypeOrm,
  "TypeORM's query runner": openQueryRunner,
  Drizzle: openDrizzle,
  Kysely: openKysely,
  "Kysely's startTransaction": openControlledKysely,
  Knex: openKnex,
  Prisma: openPrisma,
  Sequelize: openSequelize,
  MikroORM: openMikroOrm,
  "MikroORM's global manager": openInjectedMikroOrm,
};

/** For each dialect, the functions that take a URL and the dialect, and open a library. */
export const LIBRARIES = {
  postgres: { pg: openPg, ...ON_BOTH },
  mysql: { mysql2: openMysql2, 'mysql2 with callbacks': openCallbackMysql2, ...ON_BOTH },
};

import { useDatabase } from './use-database.js';

export { inTransaction } from './use-database.js';

export const usePostgres = (settings?) => useDatabase('postgres', settings);

/** One connection of the driver that the URL names. */
export async function connect(url) {
  if (url.startsWith('mysql:')) return (await import('mysql2/promise')).createConnection(url);
  const { default: pg } = await import('pg');
  const client = new pg.Client(url);
  await client.connect();
  return client;
}

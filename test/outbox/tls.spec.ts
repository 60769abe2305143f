import { chownSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { outputOf, ownedFolder } from '../support/owned-process.mjs';
import { rejection } from '../support/scripted.js';
import { onEachDatabase } from './support/databases.js';
import { expectToRelay, MEMORY } from './support/relays.js';

const folder = ownedFolder('dq-tls-');
const read = (file) => readFileSync(join(folder, file), 'utf8');

beforeAll(async () => {
  const make = (name, more) => {
    const request = `req -x509 -newkey rsa:2048 -nodes -days 1 -keyout ${name}.key -out ${name}.crt`;
    return outputOf('openssl', `${request} -subj /CN=${name}${more}`.split(' '), { cwd: folder });
  };
  await Promise.all([make('ca', ''), make('stranger', '')]);
  await make(
    'localhost',
    ' -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:localhost' +
      ' -addext basicConstraints=CA:FALSE',
  );
});

/** `options` ask for TLS, and `user` gives the statements that make the user `secure`. */
const DIALECTS = {
  postgres: {
    settings: (cert, key) => ({ ssl: 'on', ssl_cert_file: cert, ssl_key_file: key }),
    options: (url, ssl) => ({ connectionString: `${url}?sslmode=require`, ssl }),
    user: (dir) => {
      const rules = 'host all postgres 127.0.0.1/32 trust\nhostssl all secure 127.0.0.1/32 trust\n';
      writeFileSync(join(dir, 'pg_hba.conf'), rules);
      return ['CREATE ROLE secure LOGIN SUPERUSER'];
    },
  },
  mysql: {
    settings: (cert, key) => ({ ssl_cert: cert, ssl_key: key }),
    options: (uri, ssl = {}) => ({ uri, ssl }),
    user: () => ['CREATE USER secure REQUIRE SSL', 'GRANT ALL ON app.* TO secure'],
  },
};

onEachDatabase((database) => {
  const { settings, options, user } = DIALECTS[database.dialect];
  const secureUrl = () => database.server.url.replace(/\w+@/, 'secure@');
  const startWith = (given) =>
    database.startApp(MEMORY, [], { outbox: { [database.dialect]: given } });
  const start = (ssl?) => startWith(options(secureUrl(), ssl));

  // The user `secure` can log in only over TLS.
  beforeAll(async () => {
    const { server } = database;
    const { uid, gid } = statSync(server.dir);
    const files = ['localhost.crt', 'localhost.key'].map((name) => {
      const file = join(server.dir, name);
      writeFileSync(file, read(name), { mode: 0o600 });
      chownSync(file, uid, gid);
      return file;
    });
    for (const text of user(server.dir)) await database.rows(text);
    await server.shutDown();
    await server.start(settings(...files));
  });

  describe('a server with a private CA', () => {
    it('is reached with `ssl: { ca }`', async () => {
      await expectToRelay(database, await start({ ca: read('ca.crt') }));
    });

    it('fails the boot without it, and the error names the fix', async () => {
      expect(await rejection(start())).toMatchObject({
        code: 'DATABASE_UNAVAILABLE',
        message: expect.stringMatching(/certificate.*ssl: \{ ca/s),
      });
    });

    it('fails the boot with another CA', async () => {
      const error = await rejection(start({ ca: read('stranger.crt') }));
      expect(error.message).toContain('certificate');
      expect(inspect(error)).not.toContain('BEGIN CERTIFICATE');
    });

    if (database.dialect !== 'postgres') return;
    it('is reached with `sslrootcert` in the URL', async () => {
      const query = `?sslmode=require&sslrootcert=${join(folder, 'ca.crt')}`;
      await expectToRelay(database, await startWith(secureUrl() + query));
    });
  });
});

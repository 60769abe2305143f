import { createConnection } from 'mysql2/promise';
import { main } from './outbox.js';

void main((url) => createConnection(url));

import { isUint8Array } from 'node:util/types';
import { XMLParser } from 'fast-xml-parser';
import { InvalidArgumentError } from '../../values/errors.js';
import { BadBodyError } from '../delivery.js';

export type Fields = Record<string, unknown>;

export const MAX_BODY_BYTES = 1024 * 1024;
export const MAX_DEPTH = 32;

export const tooLarge = () =>
  new BadBodyError(`The body is over the limit of ${MAX_BODY_BYTES} bytes.`, 413);

export const notParsed = () =>
  new InvalidArgumentError(
    'The body was not parsed, so it has no key. Add a parser for its content type, such as ' +
      "`app.useBodyParser('text', { type: ['text/xml', 'application/xml'] })` on Express, or " +
      '`addContentTypeParser` on Fastify.',
  );

export const notDecrypted = () =>
  new InvalidArgumentError(
    'The message is still encrypted, and its ciphertext can differ between tries. ' +
      'Decrypt it first, in a guard, and pass `message: (request) => …` to the preset.',
  );

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

const xmlParser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  ignoreAttributes: false,
  ignoreDeclaration: true,
  ignorePiTags: true,
  maxNestedTags: MAX_DEPTH,
  // For character references, such as `&#20320;`.
  htmlEntities: true,
});

const CDATA_OR_COMMENT = /<!\[CDATA\[.*?(?:\]\]>|$)|<!--.*?(?:-->|$)/gs;

function parseXml(text: string): unknown {
  if (text.replace(CDATA_OR_COMMENT, '').includes('<!DOCTYPE')) {
    throw new BadBodyError('The XML has a DOCTYPE, which is refused: its entities could expand.');
  }
  try {
    return xmlParser.parse(text, true);
  } catch {
    throw new BadBodyError(`The XML is malformed, or nested more than ${MAX_DEPTH} deep.`);
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const LONG_INTEGER = /^-?\d{16,}$/;

/** Long integers come back as text, since `JSON.parse` would round a 64-bit id. */
function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new BadBodyError('The body is neither XML nor valid JSON.');
  }
  const exact = text.replace(STRING_OR_NUMBER, (token) =>
    LONG_INTEGER.test(token) ? `"${token}"` : token,
  );
  return exact.length === text.length ? value : JSON.parse(exact);
}

function parse(body: string | Uint8Array): unknown {
  if (Buffer.byteLength(body) > MAX_BODY_BYTES) throw tooLarge();
  let text: string;
  try {
    // `trim` also takes a byte-order mark.
    text = (typeof body === 'string' ? body : utf8.decode(body)).trim();
  } catch {
    throw new BadBodyError('The body is not UTF-8.');
  }
  if (text === '') return {};
  return text.startsWith('<') ? parseXml(text) : parseJson(text);
}

/** The fields of a body that is XML or JSON, as text, bytes or a parser's output. */
export function readBody(body: unknown): Fields {
  if (body === undefined) throw notParsed();
  const isText = typeof body === 'string' || isUint8Array(body);
  const fields = isText ? parse(body) : body;
  if (!isFields(fields)) throw new BadBodyError('The body must be an XML or JSON object.');
  // What the form parser makes of XML or JSON that was sent with a form's content type.
  if (!isText && Object.keys(fields).some((name) => /^\s*[<{]/.test(name))) throw notParsed();
  return fields;
}

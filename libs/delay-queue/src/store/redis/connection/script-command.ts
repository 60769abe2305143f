import { Command, Redis } from 'ioredis';

export type Argument = string | Buffer;

export interface ScriptCommand {
  readonly name: 'eval' | 'evalsha';
  /** Its source or its hash. */
  readonly script: string;
  readonly keys: readonly string[];
  readonly args: readonly Argument[];
}

const bulk = (text: string) => `$${Buffer.byteLength(text)}\r\n${text}\r\n`;

/** A lane passes the same list of keys with each script. */
const writtenKeys = new WeakMap<readonly string[], string>();

function writeKeys(keys: readonly string[]): string {
  let text = writtenKeys.get(keys);
  if (!text) writtenKeys.set(keys, (text = bulk(String(keys.length)) + keys.map(bulk).join('')));
  return text;
}

/** In Redis's protocol. */
function toBytes({ name, script, keys, args }: ScriptCommand): Argument {
  let text = `*${3 + keys.length + args.length}\r\n${bulk(name)}${bulk(script)}${writeKeys(keys)}`;
  const parts: Buffer[] = [];
  for (const arg of args) {
    if (typeof arg === 'string') {
      text += bulk(arg);
    } else {
      parts.push(Buffer.from(`${text}$${arg.length}\r\n`), arg);
      text = '\r\n';
    }
  }
  return parts.length === 0 ? text : Buffer.concat([...parts, Buffer.from(text)]);
}

/**
 * Does what `callBuffer` does. Given a binary argument, ioredis measures and copies every other one
 * separately, which with a topic's keys is about a tenth of a call's time.
 */
export function callScript(client: Redis, wanted: ScriptCommand): Promise<unknown> {
  const { name, script, keys, args } = wanted;
  const all = [script, String(keys.length), ...keys, ...args];
  // The app's ioredis may be another copy than ours, with commands of another shape.
  if (!((client as object) instanceof Redis)) return client.callBuffer(name, all);
  const command = new Command(name);
  // For whatever traces the app's Redis calls.
  command.args = all;
  command.toWritable = () => toBytes(wanted);
  return client.sendCommand(command) as Promise<unknown>;
}

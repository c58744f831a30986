// Reads a reply from protobuf's wire format, into the shapes that messages.d.ts declares.

import { enums, messages, replies } from "./schema.js";

/** @typedef {import("./messages.js").Rpcs} Rpcs */
/** @typedef {Record<string, any>} Message */
/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {boolean} packable
 * @property {(reader: Reader, earlier?: any) => any} read
 * @property {() => any} initial
 */

const VARINT = 0;
const FIXED64 = 1;
const SIZED = 2;
const FIXED32 = 5;
const CUT_SHORT = "The reply is cut short.";

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {DataView} view @param {number} start @param {number} size */
function hashOf(view, start, size) {
  let hash = 0;
  let at = 0;
  for (; at + 4 <= size; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(start + at, true), 0x5bd1e995);
    hash ^= hash >>> 15;
  }
  for (; at < size; at++) hash = (Math.imul(hash, 31) + view.getUint8(start + at)) | 0;
  return hash & 0x3fffffff;
}

/** @param {DataView} view @param {number} one @param {number} other @param {number} size */
function areSame(view, one, other, size) {
  let at = 0;
  while (at + 4 <= size && view.getInt32(one + at, true) === view.getInt32(other + at, true)) at += 4;
  while (at < size && view.getUint8(one + at) === view.getUint8(other + at)) at++;
  return at === size;
}

class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.at = 0;
    this.high = 0;
    /** @type {Map<number, {start: number, size: number, text: string}>} By a hash of the bytes. */
    this.texts = new Map();
  }

  /** Passes `count` bytes, and returns where they begin. @param {number} count */
  take(count) {
    if (count > this.bytes.length - this.at) throw new RangeError(CUT_SHORT);
    this.at += count;
    return this.at - count;
  }

  /** Returns the low 32 bits, and leaves the others in `high`: JavaScript shifts no more. */
  varint() {
    const { bytes } = this;
    let at = this.at;
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      if (at >= bytes.length) throw new RangeError(CUT_SHORT);
      const byte = bytes[at++];
      const bits = byte & 127;
      if (shift < 32) low |= bits << shift;
      if (shift >= 28) high |= shift === 28 ? bits >> 4 : bits << (shift - 32);
      if (byte < 128) break;
    }
    this.at = at;
    this.high = high;
    return low >>> 0;
  }

  sized() {
    const start = this.take(this.varint());
    return this.bytes.subarray(start, this.at);
  }

  /** Rows repeat their names, and finding one again costs far less than a call of TextDecoder. */
  text() {
    const size = this.varint();
    const start = this.take(size);
    const hash = hashOf(this.view, start, size);
    const known = this.texts.get(hash);
    if (known?.size === size && areSame(this.view, start, known.start, size)) return known.text;
    const text = utf8.decode(this.bytes.subarray(start, this.at));
    this.texts.set(hash, { start, size, text });
    return text;
  }

  /** Reads a size, and returns where that many bytes end. */
  end() {
    const size = this.varint();
    return this.at + size;
  }

  /** @param {number} wire */
  skip(wire) {
    if (wire === VARINT) this.varint();
    else if (wire === SIZED) this.sized();
    else if (wire === FIXED64) this.take(8);
    else if (wire === FIXED32) this.take(4);
    else throw new RangeError("The reply is not protobuf.");
  }
}

/** @type {Record<string, (reader: Reader) => number>} */
const NUMBERS = {
  double: (reader) => reader.view.getFloat64(reader.take(8), true),
  float: (reader) => reader.view.getFloat32(reader.take(4), true),
  int32: (reader) => reader.varint() | 0,
  uint32: (reader) => reader.varint(),
  sint32(reader) {
    const low = reader.varint();
    return (low >>> 1) ^ -(low & 1);
  },
  int64: (reader) => reader.varint() + reader.high * 2 ** 32,
  uint64: (reader) => reader.varint() + (reader.high >>> 0) * 2 ** 32,
  sint64(reader) {
    const low = reader.varint();
    const half = (low >>> 1) + (reader.high >>> 0) * 2 ** 31;
    return low & 1 ? -half - 1 : half;
  },
};

/** @type {(typeof messages)[string]} */
const TIME = [
  [1, "seconds", "int64", "plain"],
  [2, "nanos", "int32", "plain"],
];

/**
 * @param {string} type
 * @returns {[read: Field["read"], zero: unknown, packable: boolean]}
 */
function codec(type) {
  const number = NUMBERS[type];
  const names = enums[type];
  if (number) return [number, 0, true];
  // A value from a newer daemon reads as the unspecified one.
  if (names) return [(reader) => names[reader.varint()] ?? names[0], names[0], true];
  if (type === "bool") return [(reader) => reader.varint() !== 0, false, true];
  if (type === "string") return [(reader) => reader.text(), "", false];
  if (type === "bytes") return [(reader) => reader.sized(), new Uint8Array(), false];
  if (type === "Timestamp" || type === "Duration") {
    /** @param {Reader} reader */
    const milliseconds = (reader) => {
      const time = readMessage(type, reader, reader.end());
      return time.seconds * 1e3 + time.nanos / 1e6;
    };
    return [milliseconds, undefined, false];
  }
  return [(reader, earlier) => readMessage(type, reader, reader.end(), earlier), undefined, false];
}

/** @type {Map<string, {byNumber: Field[], blank: Message, collections: Field[]}>} */
const layouts = new Map();

/** @param {string} type */
function layoutOf(type) {
  let layout = layouts.get(type);
  if (layout) return layout;
  layout = { byNumber: [], blank: {}, collections: [] };
  for (const [number, name, kind, label] of messages[type] ?? TIME) {
    const [read, zero, packable] = codec(kind);
    const initial = label === "map" ? () => new Map() : () => [];
    const field = { name, label, read, packable, initial };
    layout.byNumber[number] = field;
    layout.blank[name] = label === "plain" ? zero : undefined;
    if (label === "map" || label === "repeated") layout.collections.push(field);
  }
  // Objects that grow key by key become slow dictionaries, and their copies too.
  layout.blank = Object.fromEntries(Object.entries(layout.blank));
  layouts.set(type, layout);
  return layout;
}

/**
 * @param {string} type
 * @param {Reader} reader
 * @param {number} end
 * @param {Message} [earlier] What the bytes are merged into.
 * @returns {Message}
 */
function readMessage(type, reader, end, earlier) {
  const { byNumber, blank, collections } = layoutOf(type);
  const message = earlier ?? { ...blank };
  if (!earlier) for (const field of collections) message[field.name] = field.initial();
  while (reader.at < end) {
    const tag = reader.varint();
    const field = byNumber[tag >>> 3];
    if (!field) {
      reader.skip(tag & 7);
    } else if (field.label === "map") {
      const { key, value } = field.read(reader);
      message[field.name].set(key, value);
    } else if (field.label !== "repeated") {
      message[field.name] = field.read(reader, message[field.name]);
    } else if (field.packable && (tag & 7) === SIZED) {
      const list = message[field.name];
      for (const stop = reader.end(); reader.at < stop; ) list.push(field.read(reader));
    } else {
      append(message[field.name], field.read(reader));
    }
  }
  return message;
}

/** Rejoins a stack that was too long for one message. @param {any[]} list @param {any} item */
function append(list, item) {
  const last = item.continued && list.at(-1);
  if (last) last.frames = last.frames.concat(item.frames);
  else list.push(item);
}

/**
 * The parts of a streamed reply, one after another, read as the whole reply.
 * @template {keyof Rpcs} Name
 * @param {Name} rpc
 * @param {Uint8Array} bytes
 * @returns {Rpcs[Name]["reply"]}
 */
export function decode(rpc, bytes) {
  const type = /** @type {string} */ (replies[rpc]);
  return /** @type {any} */ (readMessage(type, new Reader(bytes), bytes.length));
}

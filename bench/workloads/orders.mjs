// A program for a JIT to compile: handles batches of made-up orders, and writes a trace with a frame for each.
//
//     node orders.mjs BATCHES CHECKSUM_BYTES TRACE
//
// The second number sets the work of `checksum`, and of no other stage.
import { writeFileSync } from "node:fs";
import process from "node:process";

/** @typedef {{id: number, customer: string, price: number}} Order */

/** @type {object[]} */
const events = [];

/**
 * @template T
 * @param {string} name
 * @param {() => T} work
 * @returns {T}
 */
function span(name, work) {
  const start = process.hrtime.bigint();
  const result = work();
  const dur = Number(process.hrtime.bigint() - start) / 1e3;
  events.push({ name, ph: "X", pid: 1, tid: 1, ts: Number(start) / 1e3, dur });
  return result;
}

/** @param {number} seed */
function makeOrders(seed) {
  /** @type {Order[]} */
  const orders = [];
  for (let id = 0; id < 1000; id++) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    orders.push({ id, customer: `c${seed % 211}`, price: seed % 9973 });
  }
  return orders;
}

/** @param {Order[]} orders */
function sumByCustomer(orders) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const { customer, price } of orders) sums.set(customer, (sums.get(customer) ?? 0) + price);
  return sums;
}

/** @param {number} bytes */
function checksum(bytes) {
  let crc = 0;
  for (let i = 0; i < bytes; i++) {
    crc ^= i & 0xff;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return crc;
}

const [batches, bytes, trace] = process.argv.slice(2);
for (let batch = 0; batch < Number(batches); batch++) {
  span("frame", () => {
    const made = span("make", () => makeOrders(batch));
    const text = span("encode", () => JSON.stringify(made));
    /** @type {Order[]} */
    const orders = span("decode", () => JSON.parse(text));
    span("sort", () => orders.sort((a, b) => a.price - b.price));
    span("sum", () => sumByCustomer(orders));
    span("checksum", () => checksum(Number(bytes)));
  });
}
writeFileSync(String(trace), JSON.stringify(events));

// The page's blocks of data, as src/write/html/pack.c writes them.

/** @type {Map<string, Promise<any>>} */
const unpacked = new Map();

/** @param {string} name */
export function hasBlock(name) {
  return document.getElementById(`block-${name}`) !== null;
}

/** @param {string} text @returns {Uint8Array<ArrayBuffer>} */
function fromBase64(text) {
  const native = /** @type {any} */ (Uint8Array).fromBase64;
  if (native) return native(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {Uint8Array} planes @param {number[]} coding */
function readColumn(planes, [offset, count, width, step, divisor, rising, hasSigns]) {
  const numbers = new Float64Array(count);
  if (!step) {
    const bytes = new Uint8Array(numbers.buffer);
    for (let plane = 0, at = offset; plane < 8; plane++)
      for (let i = 0; i < count; i++) bytes[8 * i + plane] = planes[at++];
    return numbers;
  }
  for (let plane = 0, at = offset, worth = 1; plane < width; plane++, worth *= 256)
    for (let i = 0; i < count; i++) numbers[i] += planes[at++] * worth;
  if (step === 1 && divisor === 1 && !rising && !hasSigns) return numbers;
  for (let i = 0, sum = 0; i < count; i++) {
    let code = numbers[i];
    if (hasSigns) code = planes[offset + i] & 1 ? -(code + 1) / 2 : code / 2;
    sum = rising ? sum + code * step : code * step;
    numbers[i] = sum / divisor;
  }
  return numbers;
}

/** Puts each column in the place of its description. @param {any} value @param {Uint8Array} planes */
function readColumns(value, planes) {
  if (Array.isArray(value.$)) return readColumn(planes, value.$);
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value))
    if (value[key] && typeof value[key] === "object") value[key] = readColumns(value[key], planes);
  return value;
}

/** @param {string} name */
async function unpack(name) {
  const packed = fromBase64(document.getElementById(`block-${name}`)?.textContent ?? "");
  const inflater = new DecompressionStream("gzip");
  const writer = inflater.writable.getWriter();
  const [buffer] = await Promise.all([
    new Response(inflater.readable).arrayBuffer(),
    writer.write(packed),
    writer.close(),
  ]);
  const bytes = new Uint8Array(buffer);
  const newline = bytes.indexOf(10);
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));
  return readColumns(head, bytes.subarray(newline + 1));
}

/**
 * A block's members, unpacked once.
 * @param {string} name
 * @param {(members: any) => any} [prepare] What to keep in their place.
 * @returns {Promise<any>}
 */
export function block(name, prepare) {
  const promise = unpacked.get(name) ?? unpack(name).then(prepare);
  unpacked.set(name, promise);
  return promise;
}

/**
 * The first index from `low` whose number is at least `value`, or else `high`.
 * @param {ArrayLike<number>} rising @param {number} value
 */
export function lowerBound(rising, value, low = 0, high = rising.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (rising[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The least and the greatest. @param {Iterable<number>} numbers @returns {[number, number]} */
export function extent(numbers) {
  let least = Infinity;
  let greatest = -Infinity;
  for (const number of numbers) {
    if (number < least) least = number;
    if (number > greatest) greatest = number;
  }
  return [least, greatest];
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

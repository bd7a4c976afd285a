// Repeats one piece of work until it is stopped, and reports to `hotlap bench --suite`.
import { writeSync } from "node:fs";

/** @param {string} line */
const tell = (line) => writeSync(1, `hotlap: ${line}\n`);

const numbers = Array.from({ length: 2000 }, (_, i) => (i * 7919) % 2003);
const records = numbers.slice(0, 300).map((n) => ({ id: n, name: `item ${n}`, tags: [n % 7] }));
const text = records.map((record) => `${record.name}@host${record.id}.example`).join(" ");

/** Each returns a checksum. @type {Record<string, () => number>} */
const workloads = {
  sort: () => [...numbers].sort((a, b) => a - b)[1000],
  json: () => JSON.parse(JSON.stringify(records)).length,
  regex: () => [...text.matchAll(/\w+@(\w+)\.\w+/g)].length,
  particles() {
    let energy = 0;
    for (const start of numbers) {
      let [place, speed] = [start, 0];
      for (let step = 0; step < 10; step++) {
        speed -= place * 0.01;
        place += speed;
      }
      energy += speed * speed;
    }
    return Math.round(energy);
  },
};

const work = workloads[process.argv[2]];
tell(`check ${work()}`);
tell("first");
for (let done = 1, next = 0; ; done++) {
  work();
  if (performance.now() >= next) {
    tell(`ops ${done}`);
    next = performance.now() + 20;
  }
}

// Spends three quarters of its time under `heavy` and one quarter under `light`: split.mjs ROUNDS
import process from "node:process";

/** @param {number} steps */
function spin(steps) {
  let x = steps;
  for (let i = 0; i < steps; i++) {
    x = (Math.imul(x, 1103515245) + (x >>> 7)) | 0;
  }
  return x;
}

function heavy() {
  return spin(300000);
}

function light() {
  return spin(100000);
}

/** @param {number} rounds */
function main(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum += heavy() ^ light();
  return sum;
}

process.stdout.write(`${main(Number(process.argv[2]))}\n`);

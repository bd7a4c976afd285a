function knead(seed) {
  for (let i = 0; i < 1e5; i++) seed = (seed * 31 + i) | 0;
  return seed;
}

let seed = 1;
for (const start = process.cpuUsage(); process.cpuUsage(start).user < 300000; ) seed = knead(seed);

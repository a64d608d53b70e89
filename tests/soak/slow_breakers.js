// Breakers that stay closed through a short outage. The argument chooses one.
const http = require("node:http");
const { SamplingBreaker, circuitBreaker, handleAll } = require("cockatiel");
const Opossum = require("opossum");

async function stock() {
  const reply = await fetch(process.env.STOCK_URL, { signal: AbortSignal.timeout(1000) });
  await reply.arrayBuffer();
  if (!reply.ok) throw new Error(`stock answered ${reply.status}`);
}

const breakers = {
  // Needs 750 calls within 30 s.
  sampling() {
    const breaker = new SamplingBreaker({ threshold: 0.2, duration: 30_000 });
    const policy = circuitBreaker(handleAll, { halfOpenAfter: 2000, breaker });
    return () => policy.execute(stock);
  },
  // Ignores the failures of its first 10 s.
  "warm-up"() {
    const breaker = new Opossum(stock, { allowWarmUp: true, resetTimeout: 2000 });
    return () => breaker.fire();
  },
};
const guarded = breakers[process.argv[2]]();

http
  .createServer((request, response) =>
    guarded().then(
      () => response.end(),
      () => response.writeHead(503).end(),
    ),
  )
  .listen(process.env.PORT, "127.0.0.1");

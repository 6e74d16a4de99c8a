// Prices orders that arrive as JSON, and sorts the invoices.

/** @param {{ cents: number[] }} order */
function price(order) {
  return Math.round(order.cents.reduce((sum, cents) => sum + cents) * 1.2);
}

/** @param {string} request */
function handle(request) {
  return JSON.parse(request).map(price).sort(descending);
}

/** @type {(left: number, right: number) => number} */
const descending = (left, right) => right - left;

const orders = Array.from({ length: 5000 }, (_, id) => ({ id, cents: [(id * 7919) % 9000, 250] }));
const request = JSON.stringify(orders);
let invoices = 0;
for (let round = 0; round < 600; round++) invoices += handle(request).length;
console.log(`${invoices} invoices`);

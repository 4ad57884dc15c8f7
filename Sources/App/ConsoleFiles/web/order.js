import { labelOf } from "./user.js";

export const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

const byName = (one, other) => alphabetical(labelOf(one), labelOf(other));

/** Those with no time come last either way. */
function byTime(direction) {
  const rank = (user) => (user.seen ?? user.at ?? direction * Infinity) * direction;
  return (one, other) => rank(one) - rank(other) || byName(one, other);
}

/** The ways to sort users. A search gives those who are here, and then those who left last. */
export const orders = {
  name: byName,
  oldest: byTime(1),
  newest: byTime(-1),
  search: (one, other) => (other.seen ?? Infinity) - (one.seen ?? Infinity) || byName(one, other),
};

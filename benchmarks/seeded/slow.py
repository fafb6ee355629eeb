"""Thirty accidentally slow functions. The first line of each docstring is its kind."""

from dataclasses import dataclass


@dataclass
class Order:
    number: int
    customer: int
    cents: int


@dataclass
class Customer:
    number: int
    name: str


def first_visits(visitors: list[str]) -> list[str]:
    """membership"""
    seen = []
    for visitor in visitors:
        if visitor not in seen:
            seen.append(visitor)
    return seen


def missing_parts(needed: list[int], stocked: list[int]) -> list[int]:
    """membership"""
    return [part for part in needed if part not in stocked]


def shared_tags(left, right):
    """membership"""
    shared = []
    for tag in left:
        if tag in right:
            shared.append(tag)
    return shared


def singletons(codes: list[int]) -> list[int]:
    """count"""
    return [code for code in codes if codes.count(code) == 1]


def commonest_word(text: str) -> str:
    """count"""
    words = text.split()
    return max(words, key=words.count, default="")


def ranks(scores: list[int]) -> list[int]:
    """index"""
    ordered = sorted(scores, reverse=True)
    return [ordered.index(score) + 1 for score in scores]


def encode_labels(labels: list[str]) -> list[int]:
    """index"""
    vocabulary = sorted(set(labels))
    encoded = []
    for label in labels:
        encoded.append(vocabulary.index(label))
    return encoded


def without_odd(values: list[int]) -> list[int]:
    """remove"""
    kept = list(values)
    for value in values:
        if value % 2:
            kept.remove(value)
    return kept


def cheapest_first(prices: list[float]) -> list[float]:
    """remove"""
    left, ordered = list(prices), []
    while left:
        cheapest = min(left)
        left.remove(cheapest)
        ordered.append(cheapest)
    return ordered


def drain(jobs: list[int]) -> int:
    """front of a list"""
    queue, checksum = list(jobs), 0
    while queue:
        checksum ^= queue.pop(0)
    return checksum


def newest_first(entries: list[str]) -> list[str]:
    """front of a list"""
    feed = []
    for entry in entries:
        feed.insert(0, entry)
    return feed


def all_readings(batches: list[list[int]]) -> list[int]:
    """concatenation"""
    return sum(batches, [])


def doubled(values: list[int]) -> list[int]:
    """concatenation"""
    result = []
    for value in values:
        result = result + [2 * value]
    return result


def merged_settings(pairs: list[tuple[str, int]]) -> dict[str, int]:
    """concatenation"""
    settings = {}
    for key, value in pairs:
        settings = {**settings, key: value}
    return settings


def running_medians(samples: list[float]) -> list[float]:
    """sort in a loop"""
    window, medians = [], []
    for sample in samples:
        window.append(sample)
        medians.append(sorted(window)[len(window) // 2])
    return medians


def leaderboard(scores: list[int]) -> list[int]:
    """sort in a loop"""
    board = []
    for score in scores:
        board.append(score)
        board.sort()
    return board


def cumulative(amounts: list[int]) -> list[int]:
    """running total"""
    return [sum(amounts[: day + 1]) for day in range(len(amounts))]


def record_highs(levels: list[int]) -> int:
    """running total"""
    records = 0
    for day in range(1, len(levels)):
        if levels[day] > max(levels[:day]):
            records += 1
    return records


def centred(values: list[float]) -> list[float]:
    """invariant"""
    return [value - sum(values) / len(values) for value in values]


def allowed_only(names: list[str], allowed: list[str]) -> list[str]:
    """invariant"""
    return [name for name in names if name in set(allowed)]


def equal_pairs(values: list[int]) -> int:
    """all pairs"""
    pairs = 0
    for i in range(len(values)):
        for j in range(i + 1, len(values)):
            if values[i] == values[j]:
                pairs += 1
    return pairs


def best_trade(prices: list[int]) -> int:
    """all pairs"""
    best = 0
    for day, bought in enumerate(prices):
        for sold in prices[day + 1 :]:
            best = max(best, sold - bought)
    return best


def spending(customers: list[Customer], orders: list[Order]) -> dict[str, int]:
    """join"""
    totals = {}
    for customer in customers:
        totals[customer.name] = sum(o.cents for o in orders if o.customer == customer.number)
    return totals


def grouped(pairs: list[tuple[int, str]]) -> dict[int, list[str]]:
    """join"""
    keys = {key for key, _ in pairs}
    return {key: [name for other, name in pairs if other == key] for key in keys}


def _customer_named(customers: list[Customer], number: int) -> str:
    for customer in customers:
        if customer.number == number:
            return customer.name
    return "unknown"


def order_names(orders: list[Order], customers: list[Customer]) -> list[str]:
    """search in a helper"""
    return [_customer_named(customers, order.customer) for order in orders]


class Registry:
    def __init__(self) -> None:
        self.names: list[str] = []

    def knows(self, name: str) -> bool:
        return name in self.names

    def enrol(self, names: list[str]) -> int:
        """search in a helper"""
        for name in names:
            if not self.knows(name):
                self.names.append(name)
        return len(self.names)


def tilings(width: int) -> int:
    """recursion"""
    if width < 2:
        return 1
    return tilings(width - 1) + tilings(width - 2)


def best_haul(houses: list[int]) -> int:
    """recursion"""
    if not houses:
        return 0
    return max(best_haul(houses[1:]), houses[0] + best_haul(houses[2:]))


def checksum(packets: list[int]) -> int:
    """slicing"""
    total = 0
    while packets:
        total = (total * 31 + packets[0]) % 65521
        packets = packets[1:]
    return total


def primes_below(limit: int) -> list[int]:
    """divisors"""
    return [n for n in range(2, limit) if all(n % divisor for divisor in range(2, n))]

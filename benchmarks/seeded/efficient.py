"""Efficient functions. Many have nested loops, or look slow in some other way."""

import bisect
import heapq
import itertools
import math
import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import cache


@dataclass
class Invoice:
    payer: str
    lines: list[int]


def grid_total(grid: list[list[int]]) -> int:
    total = 0
    for row in grid:
        for cell in row:
            total += cell
    return total


def grid_maximum(grid: list[list[int]]) -> int:
    best = 0
    for i in range(len(grid)):
        for j in range(len(grid[i])):
            best = max(best, grid[i][j])
    return best


def flattened(groups: list[list[int]]) -> list[int]:
    return [item for group in groups for item in group]


def row_sums(grid: list[list[int]]) -> list[int]:
    return [sum(grid[i]) for i in range(len(grid))]


def sorted_rows(grid: list[list[int]]) -> list[list[int]]:
    return [sorted(row) for row in grid]


def transposed(grid: list[list[int]]) -> list[list[int]]:
    width = min((len(row) for row in grid), default=0)
    return [[row[j] for row in grid] for j in range(width)]


def all_pairs(items: list[int]) -> list[tuple[int, int]]:
    return [(a, b) for i, a in enumerate(items) for b in items[i + 1 :]]


def cross(left: list[int], right: list[str]) -> list[tuple[int, str]]:
    pairs = []
    for a in left:
        for b in right:
            pairs.append((a, b))
    return pairs


def distance_table(points: list[float]) -> list[list[float]]:
    return [[abs(a - b) for b in points] for a in points]


def times_table(size: int) -> list[list[int]]:
    return [[i * j for j in range(size)] for i in range(size)]


def identity(size: int) -> list[list[int]]:
    return [[int(i == j) for j in range(size)] for i in range(size)]


def prefixes(text: str) -> list[str]:
    return [text[:end] for end in range(len(text))]


def suffix_lists(items: list[int]) -> list[list[int]]:
    return [items[start:] for start in range(len(items))]


def subsets(items: list[int]) -> list[list[int]]:
    found = [[]]
    for item in items:
        found += [[*subset, item] for subset in found]
    return found


def pascal(height: int) -> list[list[int]]:
    rows = [[1]]
    for _ in range(height):
        last = rows[-1]
        rows.append([1, *((last[i] + last[i + 1]) % 1000 for i in range(len(last) - 1)), 1])
    return rows


def lazy_pairs(items: list[int]):
    for a in items:
        for b in items:
            yield a, b


def print_table(size: int) -> None:
    for i in range(size):
        print(" ".join(str(i * j) for j in range(size)))


def matrix_square(grid: list[list[int]]) -> list[list[int]]:
    columns = list(zip(*grid))
    return [[sum(a * b for a, b in zip(row, column)) for column in columns] for row in grid]


def edit_distance(a: str, b: str) -> int:
    previous = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        current = [i]
        for j, y in enumerate(b, 1):
            current.append(min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (x != y)))
        previous = current
    return previous[-1]


def common_subsequence(a: list[int], b: list[int]) -> int:
    table = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(len(a)):
        for j in range(len(b)):
            if a[i] == b[j]:
                table[i + 1][j + 1] = table[i][j] + 1
            else:
                table[i + 1][j + 1] = max(table[i][j + 1], table[i + 1][j])
    return table[-1][-1]


def sieve(limit: int) -> list[int]:
    composite = [False] * max(limit, 0)
    for n in range(2, limit):
        if not composite[n]:
            for multiple in range(n * n, limit, n):
                composite[multiple] = True
    return [n for n in range(2, limit) if not composite[n]]


def divisor_counts(limit: int) -> list[int]:
    counts = [0] * max(limit, 0)
    for divisor in range(1, limit):
        for multiple in range(divisor, limit, divisor):
            counts[multiple] += 1
    return counts


def factors(number: int) -> list[int]:
    found, divisor = [], 2
    while divisor * divisor <= number:
        while number % divisor == 0:
            found.append(divisor)
            number //= divisor
        divisor += 1
    return [*found, number] if number > 1 else found


def next_greater(values: list[int]) -> list[int]:
    answer, stack = [-1] * len(values), []
    for i, value in enumerate(values):
        while stack and values[stack[-1]] < value:
            answer[stack.pop()] = value
        stack.append(i)
    return answer


def window_maxima(values: list[int], width: int) -> list[int]:
    window, maxima = deque(), []
    for i, value in enumerate(values):
        while window and values[window[-1]] <= value:
            window.pop()
        window.append(i)
        if window[0] <= i - max(width, 1):
            window.popleft()
        maxima.append(values[window[0]])
    return maxima


def longest_unique(text: str) -> int:
    inside, start, best = set(), 0, 0
    for end, char in enumerate(text):
        while char in inside:
            inside.remove(text[start])
            start += 1
        inside.add(char)
        best = max(best, end - start + 1)
    return best


def longest_streak(values: list[int]) -> int:
    present, best = set(values), 0
    for value in present:
        if value - 1 not in present:
            end = value
            while end in present:
                end += 1
            best = max(best, end - value)
    return best


def borders(text: str) -> list[int]:
    table, length = [0] * len(text), 0
    for i in range(1, len(text)):
        while length and text[i] != text[length]:
            length = table[length - 1]
        length += text[i] == text[length]
        table[i] = length
    return table


def run_lengths(text: str) -> list[tuple[str, int]]:
    runs, i = [], 0
    while i < len(text):
        j = i
        while j < len(text) and text[j] == text[i]:
            j += 1
        runs.append((text[i], j - i))
        i = j
    return runs


def reachable(graph: dict[int, list[int]], start: int) -> set[int]:
    seen, queue = {start}, deque([start])
    while queue:
        for other in graph.get(queue.popleft(), []):
            if other not in seen:
                seen.add(other)
                queue.append(other)
    return seen


def components(edges: list[tuple[int, int]]) -> int:
    parent = {}
    for a, b in edges:
        roots = []
        for node in (a, b):
            while parent.setdefault(node, node) != node:
                parent[node] = parent[parent[node]]
                node = parent[node]
            roots.append(node)
        parent[roots[0]] = roots[1]
    return sum(node == above for node, above in parent.items())


def build_order(needs: dict[int, list[int]]) -> list[int]:
    waiting = Counter(other for others in needs.values() for other in others)
    ready, order = [node for node in needs if not waiting[node]], []
    while ready:
        order.append(ready.pop())
        for other in needs.get(order[-1], []):
            waiting[other] -= 1
            if not waiting[other]:
                ready.append(other)
    return order


def inverted(index: dict[str, list[int]]) -> dict[int, list[str]]:
    result = defaultdict(list)
    for word in index:
        for page in index[word]:
            result[page].append(word)
    return dict(result)


def word_pages(pages: list[str]) -> dict[str, set[int]]:
    index = {}
    for number, page in enumerate(pages):
        for word in page.split():
            index.setdefault(word, set()).add(number)
    return index


def owed(invoices: list[Invoice]) -> dict[str, int]:
    totals = Counter()
    for invoice in invoices:
        for line in invoice.lines:
            totals[invoice.payer] += line
    return dict(totals)


def neighbours(cells: set[tuple[int, int]]) -> int:
    touching = 0
    for x, y in cells:
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                touching += (x + dx, y + dy) in cells
    return touching


def bit_counts(values: list[int]) -> list[int]:
    return [sum(value >> bit & 1 for value in values) for bit in range(16)]


def crc(data: bytes) -> int:
    value = 0xFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0xA001 if value & 1 else 0)
    return value


def radix_sorted(values: list[int]) -> list[int]:
    items = [value & 0xFFFF for value in values]
    for shift in (0, 8):
        buckets = [[] for _ in range(256)]
        for item in items:
            buckets[item >> shift & 255].append(item)
        items = [item for bucket in buckets for item in bucket]
    return items


def merge_sorted(values: list[int]) -> list[int]:
    if len(values) < 2:
        return list(values)
    middle = len(values) // 2
    return list(heapq.merge(merge_sorted(values[:middle]), merge_sorted(values[middle:])))


def power_mod(base: int, exponent: int) -> int:
    if exponent <= 0:
        return 1
    half = power_mod(base, exponent // 2)
    return half * half * (base if exponent % 2 else 1) % 1_000_003


def greatest_divisor(a: int, b: int) -> int:
    return abs(a) if b == 0 else greatest_divisor(b, a % b)


def staircase(steps: int) -> int:
    @cache
    def ways(left: int) -> int:
        return 1 if left < 2 else (ways(left - 1) + ways(left - 2)) % 1_000_003

    return ways(steps)


def fibonacci(count: int) -> int:
    a, b = 0, 1
    for _ in range(count):
        a, b = b, a + b
    return a


def triangular(count: int) -> int:
    total = 0
    for step in range(count):
        total = total + step
    return total


def chunks(items: list[int]) -> list[list[int]]:
    return [items[start : start + 10] for start in range(0, len(items), 10)]


def trigrams(text: str) -> Counter[str]:
    return Counter(text[i : i + 3] for i in range(len(text) - 2))


def smoothed(values: list[float]) -> list[float]:
    return [sum(values[i : i + 5]) / 5 for i in range(len(values) - 4)]


def local_peaks(values: list[int]) -> list[int]:
    return [i for i in range(1, len(values) - 1) if values[i] == max(values[i - 1 : i + 2])]


def best_three(scores: list[int]) -> list[int]:
    best = []
    for score in scores:
        best.append(score)
        best.sort(reverse=True)
        del best[3:]
    return best


def last_five(events: list[str]) -> list[str]:
    recent = []
    for event in events:
        recent.append(event)
        if len(recent) > 5:
            recent.pop(0)
    return recent


def cache_hits(keys: list[int]) -> int:
    held, hits = [], 0
    for key in keys:
        if key in held:
            hits += 1
            held.remove(key)
        held.insert(0, key)
        held = held[:8]
    return hits


def vowel_count(text: str) -> int:
    vowels = ["a", "e", "i", "o", "u"]
    return sum(char in vowels for char in text)


def digit_counts(text: str) -> list[int]:
    return [text.count(digit) for digit in "0123456789"]


def weekday_numbers(days: list[str]) -> list[int]:
    week = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    return [week.index(day) if day in week else -1 for day in days]


def escaped(text: str) -> str:
    for old, new in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = text.replace(old, new)
    return text


def known_only(names: list[str], known: set[str]) -> list[str]:
    return [name for name in names if name in known]


def priced(names: list[str], prices: dict[str, int]) -> int:
    return sum(prices[name] for name in names if name in prices)


def new_ones(found: list[int], old: list[int]) -> list[int]:
    before = set(old)
    return [item for item in found if item not in before]


def distinct(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def has_pair(values: list[int], total: int) -> bool:
    seen = set()
    for value in values:
        if total - value in seen:
            return True
        seen.add(value)
    return False


def _clamp(value: int) -> int:
    return max(0, min(255, value))


def clamped(values: list[int]) -> list[int]:
    return [_clamp(value) for value in values]


def _letter_sum(word: str) -> int:
    return sum(ord(char) for char in word)


def word_scores(words: list[str]) -> list[int]:
    return [_letter_sum(word) for word in words]


def _position(ordered: list[int], value: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < value else (low, middle)
    return low


def positions(values: list[int]) -> list[int]:
    ordered = sorted(values)
    return [_position(ordered, value) for value in values]


def longest_rise(values: list[int]) -> int:
    tails = []
    for value in values:
        place = bisect.bisect_left(tails, value)
        tails[place : place + 1] = [value]
    return len(tails)


def anagrams(words: list[str]) -> list[list[str]]:
    groups = defaultdict(list)
    for word in words:
        groups["".join(sorted(word))].append(word)
    return list(groups.values())


def merged_spans(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def rooms_needed(spans: list[tuple[int, int]]) -> int:
    ends, most = [], 0
    for start, end in sorted(spans):
        while ends and ends[0] <= start:
            heapq.heappop(ends)
        heapq.heappush(ends, end)
        most = max(most, len(ends))
    return most


def common_prefix(words: list[str]) -> str:
    first, last = min(words, default=""), max(words, default="")
    return "".join(a for a, _ in itertools.takewhile(lambda p: p[0] == p[1], zip(first, last)))


def trie_size(words: list[str]) -> int:
    root, size = {}, 0
    for word in words:
        node = root
        for char in word:
            size += char not in node
            node = node.setdefault(char, {})
    return size


def wrapped(text: str) -> list[str]:
    lines, line = [], ""
    for word in text.split():
        if len(line) + len(word) > 60:
            lines.append(line)
            line = ""
        line = line + word + " "
    return [*lines, line]


def as_csv(rows: list[list[int]]) -> str:
    return "\n".join(",".join(map(str, row)) for row in rows)


def parsed_pairs(lines: list[str]) -> dict[str, str]:
    return {line.partition("=")[0]: line.partition("=")[2] for line in lines}


def shouted(words: list[str]) -> str:
    text = ""
    for word in words:
        text += word.upper()
    return text


def balanced(text: str) -> bool:
    depth = 0
    for char in text:
        depth += (char == "(") - (char == ")")
        if depth < 0:
            return False
    return depth == 0


def numbers_in(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def is_palindrome(text: str) -> bool:
    return text == text[::-1]


def running_totals(values: list[int]) -> list[int]:
    return list(itertools.accumulate(values))


def best_stretch(values: list[int]) -> int:
    best = current = 0
    for value in values:
        current = max(0, current + value)
        best = max(best, current)
    return best


def deviations(values: list[float]) -> list[float]:
    mean = sum(values) / max(len(values), 1)
    return [value - mean for value in values]


def dot(left: list[float], right: list[float]) -> float:
    total = 0.0
    for a, b in zip(left, right):
        total = total + a * b
    return total


def norm(values: list[float]) -> float:
    return math.hypot(*values)


def median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2] if values else 0.0


def commonest(words: list[str]) -> list[tuple[str, int]]:
    return Counter(words).most_common(3)


def smallest_ten(values: list[int]) -> list[int]:
    return heapq.nsmallest(10, values)


def gaps(values: list[int]) -> list[int]:
    return [b - a for a, b in itertools.pairwise(values)]


def rotated(values: list[int], steps: int) -> list[int]:
    cut = steps % len(values) if values else 0
    return values[cut:] + values[:cut]


def histogram(values: list[int]) -> list[int]:
    bins = [0] * 10
    for value in values:
        bins[value % 10] += 1
    return bins


def digit_sums(values: list[int]) -> list[int]:
    return [sum(int(digit) for digit in str(abs(value))) for value in values]


def swapped(mapping: dict[str, int]) -> dict[int, str]:
    return {value: key for key, value in mapping.items()}


def combined(layers: list[dict[str, int]]) -> dict[str, int]:
    result = {}
    for layer in layers:
        result.update(layer)
    return result


def coin_ways(amount: int) -> int:
    ways = [1] + [0] * max(amount, 0)
    for coin in (1, 5, 10, 25):
        for total in range(coin, amount + 1):
            ways[total] += ways[total - coin]
    return ways[-1]


def is_prime(number: int) -> bool:
    return number > 1 and all(number % d for d in range(2, math.isqrt(number) + 1))


class Ledger:
    def __init__(self, amounts: list[int]) -> None:
        self.totals = [0, *itertools.accumulate(amounts)]

    def between(self, start: int, end: int) -> int:
        last = len(self.totals) - 1
        return self.totals[min(max(end, 0), last)] - self.totals[min(max(start, 0), last)]

    def answers(self, spans: list[tuple[int, int]]) -> list[int]:
        return [self.between(start, end) for start, end in spans]


def longest_gaps(days_by_user: dict[str, list[int]]) -> dict[str, int]:
    gaps = {}
    for user, days in days_by_user.items():
        longest = 0
        for earlier, later in itertools.pairwise(sorted(days)):
            longest = max(longest, later - earlier)
        gaps[user] = longest
    return gaps

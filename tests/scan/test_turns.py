import time
from concurrent.futures import ThreadPoolExecutor

from optimizer.scan.turns import Turns


def test_nothing_runs_beside_a_timing():
    turns, busy, company = Turns(), set(), []

    def work(number):
        for context, timing in ((turns.together, False), (turns.alone, True)):
            with context():
                busy.add(number)
                time.sleep(0.002)
                if timing:
                    company.append(len(busy))
                busy.remove(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))
    assert company == [1] * 24

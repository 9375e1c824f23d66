"""Advances plans and answers their requests."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from dfuzzy.blocks.equality import Keys
from dfuzzy.blocks.footprint import footprint, record_limit, record_sizes
from dfuzzy.blocks.records import Failure, attempt
from dfuzzy.blocks.requests import (
    Call,
    CountRows,
    LabelPass,
    Map,
    Pass,
    Peek,
    Plan,
    Request,
    Stage,
    Together,
    Within,
    Work,
)
from dfuzzy.blocks.rows import MANY_STEPS, Rows
from dfuzzy.blocks.sweep import Step, View
from dfuzzy.blocks.threads import inside_task, map_in_threads, one_blas_thread, thread_count

T = TypeVar("T")

_REMEMBERED_BYTES = 128 * 2**20
_ALWAYS_REMEMBERED = 2**17  # bytes
_CALLS_PER_THREAD = 4


def run(plan: Plan[T], rows: Rows) -> T:
    """Follow a plan over the rows and return its result."""
    with one_blas_thread(), rows.held() as held:
        result = _Runner(held).finish(plan)
    if isinstance(result, Failure):
        raise result.error
    return result


class _Answer:
    def __init__(self) -> None:
        self.known = False
        self.value: Any = None
        self.expected_bytes: float | None = None
        self._listeners: list[Callable[[Any], None]] = []

    def give(self, value: Any) -> None:
        self.known, self.value = True, value
        for listener in self._listeners:
            listener(value)
        self._listeners.clear()

    def then(self, listener: Callable[[Any], None]) -> None:
        if self.known:
            listener(self.value)
        else:
            self._listeners.append(listener)


class _Runner:
    """Work off the rows goes first, so that as many plans as possible meet in each pass.

    Memory stays bounded however many plans there are: the newest calls go first, which finishes
    one line of work before the next begins; old, large answers are forgotten, and worked out
    again if asked for; and a pass takes only as many steps as have room for their records.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._ready: deque[tuple[Plan[Any], View, _Answer, Any]] = deque()
        self._calls: list[tuple[Call[Any], _Answer]] = []
        self._maps: list[tuple[Map[Any], _Answer]] = []
        self._passes: list[tuple[Step, _Answer]] = []
        self._keys: Keys | None = None  # a lone plan has nobody to share with
        self._answers: dict[Hashable, _Answer] = {}
        self._large: deque[tuple[Hashable, int]] = deque()
        self._large_bytes = 0

    def finish(self, plan: Plan[Any]) -> Any:
        result = self._start(plan, ())
        while not result.known:
            if self._ready:
                self._advance(*self._ready.popleft())
            elif self._calls:
                self._answer_calls()
            elif self._maps:
                self._answer_maps()
            else:
                self._answer_passes()
        return result.value

    def _start(self, plan: Plan[Any], view: View) -> _Answer:
        result = _Answer()
        self._ready.append((plan, view, result, None))
        return result

    def _advance(self, plan: Plan[Any], view: View, result: _Answer, value: Any) -> None:
        try:
            request = plan.throw(value.error) if isinstance(value, Failure) else plan.send(value)
        except StopIteration as end:
            result.give(end.value)
        except Exception as error:
            result.give(Failure(error))
        else:
            answer = self._accept(request, view)
            answer.then(lambda value: self._ready.append((plan, view, result, value)))

    def _accept(self, request: Request[Any], view: View) -> _Answer:
        if isinstance(request, Within):
            return self._start(request.plan, (*view, request.weighting))
        if isinstance(request, Together):
            self._keys = self._keys or Keys()
            return _all_of([self._start(plan, view) for plan in request.plans])
        if isinstance(request, CountRows):
            answer = _Answer()
            answer.give(self._rows.n_rows)
            return answer
        if isinstance(request, Peek):
            answer = _Answer()
            answer.give(self._rows.head(request.n_rows) if request.n_rows else self._rows.like)
            return answer
        assert isinstance(request, Work)
        if self._keys is None:
            return self._queue(request, view)
        seen_rows = view if isinstance(request, Pass | Stage) else ()
        key: Any = (type(request), request.function, self._keys.of((request.args, seen_rows)))
        if key in self._answers:
            return self._answers[key]
        answer = self._answers[key] = self._queue(request, view)
        answer.then(partial(self._remember, key))
        return answer

    def _remember(self, key: Hashable, value: Any) -> None:
        if (size := footprint(value)) > _ALWAYS_REMEMBERED:
            self._large.append((key, size))
            self._large_bytes += size
        while self._large_bytes > _REMEMBERED_BYTES and len(self._large) > 1:
            oldest, size = self._large.popleft()
            self._large_bytes -= size
            del self._answers[oldest]

    def _queue(self, request: Work[Any], view: View) -> _Answer:
        if isinstance(request, Stage):
            return self._start(request.function(*request.args), view)
        answer = _Answer()
        if isinstance(request, Call):
            self._calls.append((request, answer))
        elif isinstance(request, Map):
            self._maps.append((request, answer))
        else:
            reads_features = not isinstance(request, LabelPass)
            view_key = self._keys.of(view) if self._keys else tuple(map(id, view))
            step = Step(request.function, request.args, view, view_key, reads_features)
            self._passes.append((step, answer))
        return answer

    def _answer_calls(self) -> None:
        n_calls = 1 if inside_task() else _CALLS_PER_THREAD * thread_count()
        calls = self._calls[-n_calls:]
        del self._calls[-n_calls:]
        values = map_in_threads(lambda call: attempt(call[0].function, *call[0].args), calls)
        for (_, answer), value in zip(calls, values, strict=True):
            answer.give(value)

    def _answer_maps(self) -> None:
        maps, self._maps = self._maps, []
        groups = [(request.function, request.args[0], request.args[1]) for request, _ in maps]
        for (_, answer), values in zip(maps, self._rows.map_items(groups), strict=True):
            answer.give(_list_or_failure(values))

    def _answer_passes(self) -> None:
        # Passes over the labels alone are cheap; their plans may then join the next real read.
        waiting = self._passes
        batch = [entry for entry in waiting if not entry[0].reads_features] or waiting
        batch = self._with_room(batch)
        records = self._rows.sweep([step for step, _ in batch])
        for (_, answer), record in zip(batch, records, strict=True):
            answer.give(record)
        self._passes = [entry for entry in waiting if not entry[1].known]

    def _with_room(self, batch: list[tuple[Step, _Answer]]) -> list[tuple[Step, _Answer]]:
        if len(batch) <= MANY_STEPS or inside_task():
            return batch
        if unknown := [entry for entry in batch if entry[1].expected_bytes is None]:
            sizes = record_sizes(self._rows, [step for step, _ in unknown])
            for (_, answer), size in zip(unknown, sizes, strict=True):
                answer.expected_bytes = size
        totals = list(accumulate(answer.expected_bytes or 0 for _, answer in batch))
        return batch[: max(bisect_right(totals, record_limit()), 1)]


def _list_or_failure(values: list[Any]) -> Any:
    return next((value for value in values if isinstance(value, Failure)), values)


def _all_of(answers: list[_Answer]) -> _Answer:
    whole, unknown = _Answer(), set(range(len(answers)))

    def note(index: int, _: Any) -> None:
        unknown.remove(index)
        if not unknown:
            whole.give(_list_or_failure([answer.value for answer in answers]))

    for index, answer in enumerate(answers):
        answer.then(partial(note, index))
    if not answers:
        whole.give([])
    return whole

"""Threads that run one at a time, in an order that a seed chooses, on a clock moved by hand.

`StandardLibrary` stands in for `threading`, `queue` and `time` in the scheduler's source.
"""

import queue
import threading
from collections import deque
from contextlib import suppress
from math import inf


class Over(BaseException):
    """Unwinds a thread once its history has ended."""


class Process:
    """The threads that are killed or frozen together."""

    def __init__(self, name):
        self.name = name
        self.frozen_until = -inf

    def kill(self):
        self.frozen_until = inf

    @property
    def dead(self):
        return self.frozen_until == inf


class Task:
    def __init__(self, name, process):
        self.name = name
        self.process = process
        self.condition = None
        self.wake_at = -inf
        self.done = False
        self.turn = threading.Lock()
        self.turn.acquire()

    def is_ready(self, now):
        if now < self.process.frozen_until:
            return False
        return now >= self.wake_at or (self.condition is not None and self.condition())


class Baton:
    """The thread that makes it is the director, who goes on only when no other thread can."""

    def __init__(self, random, on_crash):
        self.now = 0.0
        self.over = False
        self.current = self._director = Task("director", Process(""))
        self._random = random
        self._on_crash = on_crash
        self._eagerness = random.choice([0.1, 0.3, 0.8])
        self._tasks = []

    @property
    def directing(self):
        return self.current is self._director

    def spawn(self, name, work, process=None):
        task = Task(name, process or self.current.process)
        self._tasks.append(task)
        threading.Thread(target=self._live, args=(task, work), daemon=True).start()
        return task

    def _live(self, task, work):
        task.turn.acquire()
        try:
            with suppress(Over):
                if not self.over:
                    work()
        except Exception as error:
            self._on_crash(error)
        task.done = True
        self._tasks.remove(task)
        self._give(self._director if self.over else self._choose())

    def wait(self, condition=None, seconds=None):
        """Until the condition holds or the time has passed. Others may go on meanwhile."""
        if self.over:
            raise Over
        task = self.current
        task.condition = condition
        task.wake_at = inf if seconds is None else self.now + seconds
        following = self._choose()
        if following is not task:
            self._give(following)
            task.turn.acquire()
        if self.over:
            raise Over

    def offer(self):
        """Perhaps let another thread go first."""
        if self.over or self._random.random() < self._eagerness:
            self.wait(seconds=0)

    def run_until_idle(self):
        self.wait()

    def _choose(self):
        now = self.now
        ready = [task for task in self._tasks if task.is_ready(now)]
        return self._random.choice(ready) if ready else self._director

    def _give(self, task):
        self.current = task
        task.turn.release()

    def end(self):
        self.over = True
        while self._tasks:
            self._give(self._tasks[-1])
            self._director.turn.acquire()


class Lock:
    def __init__(self, baton):
        self._baton = baton
        self._held = False

    def __enter__(self):
        if self._held:
            self._baton.wait(lambda: not self._held)
        self._held = True

    def __exit__(self, *_):
        self._held = False


class Event:
    def __init__(self, baton):
        self._baton = baton
        self._flag = False

    def is_set(self):
        return self._flag

    def set(self):
        self._flag = True

    def clear(self):
        self._flag = False

    def wait(self, timeout=None):
        if not self._flag:
            self._baton.wait(self.is_set, timeout)
        return self._flag


class Thread:
    def __init__(self, baton, target, name, args):
        self.name = name or target.__name__.strip("_")
        self._baton = baton
        self._work = lambda: target(*args)
        self._task = None

    def start(self):
        self._task = self._baton.spawn(self.name, self._work)

    def is_alive(self):
        return self._task is not None and not self._task.done

    def join(self, timeout=None):
        self._baton.wait(lambda: self._task.done, timeout)


class SimpleQueue:
    def __init__(self, baton):
        self._baton = baton
        self._items = deque()

    def put(self, item):
        self._items.append(item)

    def get(self):
        self._baton.wait(lambda: self._items)
        return self._items.popleft()

    def get_nowait(self):
        if not self._items:
            raise queue.Empty
        return self._items.popleft()


class StandardLibrary:
    """What the scheduler uses of `threading`, `queue` and `time`, for the current history."""

    Empty = queue.Empty
    baton = None

    def Lock(self):
        return Lock(self.baton)

    def Event(self):
        return Event(self.baton)

    def Thread(self, *, target, name=None, args=(), daemon=True):
        return Thread(self.baton, target, name, args)

    def SimpleQueue(self):
        return SimpleQueue(self.baton)

    def sleep(self, seconds):
        self.baton.wait(seconds=seconds)

    def monotonic(self):
        return self.baton.now

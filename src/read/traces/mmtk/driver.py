"""Runs a binding's handler for hotlap: driver.py HANDLER FOLDER.

The handler sees what MMTk's visualize.py would show it. hotlap has already read the log, and an
event becomes a dict only when the handler can reach it, so the cost follows the handler's calls
and not the log's size. handler.h describes the files in FOLDER.
"""

import gc
import json
import mmap
import struct
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableSequence
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, Optional

Event = dict[str, Any]
MaybeEvent = Optional[Event]  # noqa: UP007, UP045  (macOS comes with Python 3.9)

NONE = -1
OWN_KEYS = ("name", "ph", "tid", "ts", "args")
USUAL = [(ph, str, int, float, dict) for ph in "BEiC"]
TIME_LIMIT = 2**61 - 1
USUAL_LIMIT = 1e15
ROWS_PER_LINE = 200


class Unusable(Exception):
    """The handler left something that a trace cannot hold."""


def add_args(event: Event, more: Event) -> None:
    args = event["args"]
    for key, value in more.items():
        if type(value) is list and key in args:
            args[key] += value
        else:
            args[key] = value


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class Events:
    """The log's events by number, each as it stands at the current call."""

    def __init__(self, folder: Path) -> None:
        self.text = mapped(folder / "events")
        index = memoryview(mapped(folder / "index")).cast("q")
        self.offsets, self.packet_edges = index[::2], index[1::2]
        self.decode = json.JSONDecoder().raw_decode
        self.live: dict[int, Event] = {}
        self.pending: dict[int, list[tuple[Event, Event]]] = defaultdict(list)  # By call.
        self.call = 0
        self.produced = 0  # Events before the current call's record.

    def get(self, number: int) -> MaybeEvent:
        return self.live.get(number) or (None if number == NONE else self.load(number))

    def load(self, number: int) -> Event:
        line = self.text[self.offsets[number] : self.offsets[number + 1]].decode()
        name, ph, tid, ns, args, later = self.decode(line)[0]
        event = {"name": name, "ph": ph, "tid": tid, "ts": ns / 1000.0, "args": args}
        for call, more in later:
            if call <= self.call:
                add_args(event, more)
            else:
                self.pending[call].append((event, more))
        self.live[number] = event
        return event

    def catch_up(self) -> None:
        """Applies MMTk's own meta records to the events that the handler may hold."""
        for event, more in self.pending.pop(self.call, ()):
            add_args(event, more)


class Results(MutableSequence[Any]):
    """`processor.results`. An entry is the number of one of the log's events, or a new event."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.entries: list[Any] = []
        self.listed = 0
        self.edited = False

    def current(self, editing: bool = False) -> list[Any]:
        self.entries += range(self.listed, self.events.produced)
        self.listed = self.events.produced
        self.edited |= editing
        return self.entries

    def __len__(self) -> int:
        return len(self.current())

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[i] for i in range(len(self))[at]]
        entry = self.current()[at]
        return self.events.get(entry) if type(entry) is int else entry

    def __setitem__(self, at: Any, event: Any) -> None:
        self.current(editing=True)[at] = event

    def __delitem__(self, at: Any) -> None:
        del self.current(editing=True)[at]

    def insert(self, index: int, value: Any) -> None:
        self.current(editing=True).insert(index, value)


def refuse_assignment(name: str) -> NoReturn:
    raise AttributeError(f"hotlap lets a handler read processor.{name}, but not assign to it")


class Packets(Mapping[int, MaybeEvent]):
    """`processor.current_work_packet`, which gives None for any other thread."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.numbers: dict[int, int] = {}
        self.seen = 0

    def current(self) -> dict[int, int]:
        edges = self.events.packet_edges[self.seen : self.events.produced]
        for number, edge in enumerate(edges, self.seen):
            if edge:
                self.numbers[abs(edge) - 1] = number if edge > 0 else NONE
        self.seen = self.events.produced
        return self.numbers

    def __getitem__(self, tid: int) -> MaybeEvent:
        return self.events.get(self.current().get(tid, NONE))

    def __setitem__(self, tid: int, event: MaybeEvent) -> None:
        refuse_assignment("current_work_packet")

    def __contains__(self, tid: object) -> bool:
        return tid in self.current()

    def __iter__(self) -> Iterator[int]:
        return iter(list(self.current()))

    def __len__(self) -> int:
        return len(self.current())


def fixed(name: str, read: Callable[[], object]) -> property:
    return property(lambda _: read(), lambda _, value: refuse_assignment(name))


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.events = Events(folder)
        self.results = Results(self.events)
        self.packets = Packets(self.events)
        self.gc_number = NONE
        self.line = 0  # Of the record that the handler has, if any.
        self.origin, type_lines = json.loads((folder / "facts").read_bytes())
        self.logged_names = {key: name or "(unknown)" for _, key, name in type_lines}
        self.type_lines = [(sys.maxsize, 0, ""), *reversed(type_lines)]
        self.processor = self.make_processor()

    def make_processor(self) -> Any:
        """Its own attributes are left to the handler."""

        class LogProcessor:
            results = fixed("results", lambda: self.results)
            current_gc = fixed("current_gc", lambda: self.events.get(self.gc_number))
            current_work_packet = fixed("current_work_packet", lambda: self.packets)
            start_time = fixed("start_time", lambda: self.origin)
            type_id_name: dict[int, str] = {}

        return LogProcessor()

    def read_type_lines(self, before: int) -> None:
        while self.type_lines[-1][0] < before:
            _, key, name = self.type_lines.pop()
            self.processor.type_id_name[key] = name or "(unknown)"

    def call_handler(self, handler: ModuleType) -> None:
        events, get, processor = self.events, self.events.get, self.processor
        on_event = processor.enrich_event_extra = getattr(handler, "enrich_event_extra", None)
        on_meta = processor.enrich_meta_extra = getattr(handler, "enrich_meta_extra", None)
        if not on_event and not on_meta:
            print("hotlap: the handler defines neither enrich_event_extra nor enrich_meta_extra")
        numbers = struct.iter_unpack("6q", (self.folder / "numbers").read_bytes())
        with (self.folder / "calls").open(encoding="utf-8", errors="replace", newline="\n") as file:
            for self.line, events.produced, self.gc_number, packet, tid, ts in numbers:
                name, ph, *fields = next(file)[:-1].split(",")
                if self.type_lines[-1][0] < self.line:
                    self.read_type_lines(self.line)
                if ph != "meta":
                    if on_event:
                        on_event(processor, name, ph, tid, ts, get(events.produced), fields)
                elif on_meta:
                    on_meta(processor, name, tid, ts, get(self.gc_number), get(packet), fields)
                events.call += 1
                events.catch_up()
        self.line = 0
        self.read_type_lines(sys.maxsize)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        removed: set[int] = set()
        if self.results.edited:
            entries = self.results.entries
            removed = set(range(self.results.listed)) - {e for e in entries if type(e) is int}
            yield from (row_of(NONE, entry) for entry in entries if type(entry) is not int)
        yield from ((number,) for number in sorted(removed))
        for number, event in self.events.live.items():
            if number not in removed:
                yield row_of(number, event)

    def write_changes(self) -> None:
        encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
        names = self.processor.type_id_name.items()
        renamed = [(int(k), str(name)) for k, name in names if self.logged_names.get(k) != name]
        with (self.folder / "partial").open("w") as out:
            print(encode(renamed), file=out)
            rows = self.rows()
            while batch := list(islice(rows, ROWS_PER_LINE)):
                print(encode(batch), file=out)
        (self.folder / "partial").rename(self.folder / "changes")


def is_id(value: object) -> bool:
    return type(value) is str or (type(value) is int and abs(value) <= TIME_LIMIT)


def is_time(us: Any) -> bool:
    return isinstance(us, (int, float)) and abs(us * 1000) <= TIME_LIMIT


def row_of(number: int, event: Event) -> tuple[Any, ...]:
    """Most handlers change only the arguments, which leaves little to check."""
    if tuple(event) == OWN_KEYS:
        name, ph, tid, ts, args = event.values()
        if (
            (ph, type(name), type(tid), type(ts), type(args)) in USUAL
            and 0 <= ts < USUAL_LIMIT
            and 0 <= tid < USUAL_LIMIT
        ):
            return number, ph, name, tid, round(ts * 1000), args
    return checked_row_of(number, event)


def checked_row_of(number: int, event: Event) -> tuple[Any, ...]:
    name, ph, tid, ts = event.get("name", ""), event.get("ph"), event.get("tid", 0), event.get("ts")
    args = event.get("args", {})
    rest = {key: value for key, value in event.items() if key not in OWN_KEYS}
    pid = rest.pop("pid") if is_id(rest.get("pid")) else None
    category = rest.pop("cat") if isinstance(rest.get("cat"), str) else None
    has_duration = ph == "X" and is_time(rest.get("dur")) and rest["dur"] >= 0
    duration = round(rest.pop("dur") * 1000) if has_duration else None
    if ts is None and ph == "M":
        ts = 0
    is_phase = isinstance(ph, str) and len(ph) == 1 and " " <= ph <= "~"
    if not (is_phase and is_id(tid) and is_time(ts) and isinstance(args, dict)):
        raise Unusable(f"it left an event with an unusable ph, tid, ts or args: {event!r:.300}")
    return number, ph, str(name), tid, round((ts or 0) * 1000), args, category, pid, duration, rest


def load(path: str) -> ModuleType:
    loader = SourceFileLoader("extrahandler", path)
    spec = spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = module_from_spec(spec)
    sys.path.append(str(Path(path).resolve().parent))
    loader.exec_module(module)
    return module


def gist(error: BaseException, handler: str, log_line: int) -> str:
    text = traceback.format_exception_only(type(error), error)[-1].strip()
    if isinstance(error, (Unusable, SyntaxError)):
        text = str(error)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == handler]
    if frames:
        text += f", at its line {frames[-1].lineno} in {frames[-1].name}: {frames[-1].line}"
    return text + (f", for line {log_line} of the log" if log_line else "")


def main(handler: str, folder: Path) -> int:
    gc.disable()  # Live events pile up, and would be walked again and again.
    run = Run(folder)
    try:
        run.call_handler(load(handler))
        run.write_changes()
    except BaseException as error:
        (folder / "failure").write_bytes(gist(error, handler, run.line).encode(errors="replace"))
        return 1
    gc.freeze()  # Nor need they be taken apart at exit.
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))

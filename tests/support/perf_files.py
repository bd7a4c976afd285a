"""Writes perf.data by hand, after perf.data-file-format.txt and perf_event_open(2)."""

import struct
import subprocess

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM, RAW, BRANCHES = (
    1 << bit for bit in range(12)
)
REGISTERS, STACK, IDENTIFIER = 1 << 12, 1 << 13, 1 << 16
USUAL = IP | TID | TIME | CALLCHAIN | ID | PERIOD
KERNEL_MARK, USER_MARK, DEFERRED_MARK = 2**64 - 128, 2**64 - 512, 2**64 - 640
INHERIT, FREQUENCY = 1 << 1, 1 << 10
IN_KERNEL, IN_USER = 1, 2


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


def text_field(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


class Recording:
    """Events are (name, type, config), and have the ids 100, 101 and so on."""

    def __init__(self, events=(("cpu-clock", 1, 0),), fields=USUAL, read_format=0, registers=0):
        self.events, self.fields = events, fields
        self.read_format, self.registers = read_format, registers
        self.flags, self.period, self.branch_format = 0, 50, 0
        self.records = []
        self.build_ids = {}
        self.machine = {4: "0.0-elsewhere", 6: "x86_64"}

    def pick(self, *parts):
        return b"".join(data for field, data in parts if self.fields & field)

    def side_band(self, kind, body, time, pid, misc=IN_USER):
        trailer = self.pick(
            (TID, struct.pack("<ii", pid, pid)),
            *((f, words(v)) for f, v in ((TIME, time), (ID, 100), (STREAM, 0), (CPU, 0))),
            (IDENTIFIER, words(100)),
        )
        self.records.append(record(kind, body + trailer, misc))

    def comm(self, time, pid, name, tid=None):
        self.side_band(3, struct.pack("<ii", pid, tid or pid) + padded(name), time, pid)

    def fork(self, time, pid, tid, parent):
        self.side_band(7, struct.pack("<iiiiQ", pid, parent, tid, parent, time), time, pid)

    def mmap(self, time, pid, start, size, path, offset=0, misc=IN_USER):
        place = struct.pack("<ii", pid, pid) + words(start, size, offset)
        self.side_band(10, place + bytes(24) + words(5) + padded(path), time, pid, misc)

    def deferred_chain(self, time, pid, cookie, chain):
        self.side_band(22, words(cookie, len(chain), *chain), time, pid)

    def lost(self, time, count):
        self.side_band(2, words(100, count), time, 0)

    def sample(self, time, pid, chain, period=1, tid=None, event=0, kernel=(), **more):
        """Chains are innermost first. `more` may hold a `cookie`, or `counts`, `raw` and `user`."""
        marked = [KERNEL_MARK, *kernel] * bool(kernel) + [USER_MARK, *chain] * bool(chain)
        marked += [DEFERRED_MARK, more["cookie"]] if "cookie" in more else []
        raw = more.get("raw", b"tracing data")
        body = self.pick(
            (IDENTIFIER, words(100 + event)),
            (IP, words([*kernel, *chain, 0][0])),
            (TID, struct.pack("<ii", pid, tid or pid)),
            (TIME, words(time)),
            (ADDR, words(7)),
            (ID, words(100 + event)),
            (STREAM, words(7)),
            (CPU, words(1)),
            (PERIOD, words(period)),
            (READ, more.get("counts")),
            (CALLCHAIN, words(len(marked), *marked)),
            (RAW, struct.pack("<I", len(raw)) + raw),
            (BRANCHES, words(2, *range(6))),
            (STACK, more.get("user")),
        )
        self.records.append(record(9, body, IN_KERNEL if kernel else IN_USER))

    def attributes(self, event):
        _, kind, config = event
        head = struct.pack("<II", kind, 128) + words(
            config, self.period, self.fields, self.read_format
        )
        return (
            head
            + words(1 << 18 | self.flags, 0, 0, 0, self.branch_format, self.registers)
            + bytes(40)
        )

    def features(self):
        names = struct.pack("<II", len(self.events), 128)
        for index, event in enumerate(self.events):
            names += self.attributes(event) + struct.pack("<I", 1)
            names += text_field(event[0]) + words(100 + index)
        ids = b"".join(
            record(
                0, bytes(4) + id.ljust(20, b"\0") + bytes([len(id), 0, 0, 0]) + padded(path), 0x8002
            )
            for path, id in self.build_ids.items()
        )
        return {2: ids, **{bit: text_field(text) for bit, text in self.machine.items()}, 12: names}

    def compress(self, kind, piece=100):
        """One zstd stream, cut into records of type 81 or 83 anywhere."""
        plain = b"".join(self.records)
        packed = subprocess.run(["zstd", "-c"], input=plain, capture_output=True, check=True).stdout
        pieces = [packed[at : at + piece] for at in range(0, len(packed), piece)]
        if kind == 83:
            pieces = [words(len(data)) + data + bytes(-len(data) % 8) for data in pieces]
        self.records = [record(kind, data) for data in pieces]

    def as_pipe(self):
        head = [record(64, self.attributes(e) + words(100 + i)) for i, e in enumerate(self.events)]
        head += [record(80, words(bit) + data) for bit, data in self.features().items()]
        return b"".join([b"PERFILE2", words(16), *head, *self.records])

    def as_file(self):
        count = len(self.events)
        ids = words(*range(100, 100 + count))
        table = b"".join(
            self.attributes(event) + words(104 + 8 * i, 8) for i, event in enumerate(self.events)
        )
        data, features = b"".join(self.records), self.features()
        start = 104 + len(ids) + len(table)
        at, sections = start + len(data) + 16 * len(features), b""
        for feature in features.values():
            sections += words(at, len(feature))
            at += len(feature)
        bits = sum(1 << bit for bit in features)
        header = words(104, 144, 104 + len(ids), len(table), start, len(data), 0, 0, bits, 0, 0, 0)
        return b"".join([b"PERFILE2", header, ids, table, data, sections, *features.values()])

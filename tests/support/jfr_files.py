"""Writes chunks of Java Flight Recorder files, for what a real recording cannot be made to hold."""

import struct

STRING = "java.lang.String"
# A field is "NAME TYPE", with * for the key of a constant and [ for an array.
EVENT = "startTime long,eventThread *java.lang.Thread,stackTrace *StackTrace"
TYPES = {
    **dict.fromkeys(["long", "int", "boolean", "double", STRING], ""),
    "Symbol": f"string {STRING}",
    "Class": "modifiers int,name *Symbol",
    "Method": "type *Class,name *Symbol,descriptor *Symbol",
    "Frame": "method *Method,lineNumber int,tier int",
    "StackTrace": "truncated boolean,frames [Frame",
    "java.lang.Thread": f"osName {STRING},osThreadId long,javaName {STRING}",
    "jdk.types.ThreadState": f"name {STRING}",
    "jdk.ActiveRecording": "startTime long",
    "jdk.ActiveSetting": f"startTime long,id long,name {STRING},value {STRING}",
    "jdk.ExecutionSample": f"{EVENT},state *jdk.types.ThreadState",
    "jdk.CPUTimeSample": f"{EVENT},load double,samplingPeriod long",
    "profiler.WallClockSample": f"{EVENT},samples int,timeSpan long",
    "jdk.ObjectAllocationSample": f"{EVENT},objectClass *Class,weight long",
    "jdk.ObjectAllocationInNewTLAB": f"{EVENT},objectClass *Class,tlabSize long",
    "jdk.ThreadStart": EVENT,
    "jdk.ThreadPark": f"{EVENT},duration long,parkedClass *Class",
    "jdk.GCPhasePause": f"startTime long,duration long,gcId int,name {STRING}",
    "jdk.GarbageCollection": f"startTime long,gcId int,name {STRING},cause {STRING}",
    "jdk.DataLoss": "startTime long,amount long",
}
TICKS_PER_MS = 2_000_000


def encode(*values):
    """Integers, strings and arrays. Bytes stand for themselves, and tuples are structs."""
    out = b""
    for value in values:
        if isinstance(value, int):
            while value > 127:
                out += bytes([value & 127 | 128])
                value >>= 7
            out += bytes([value])
        elif isinstance(value, str):
            out += encode(3, len(value.encode()), value.encode())
        elif isinstance(value, list):
            out += encode(len(value), *value)
        else:
            out += value if isinstance(value, bytes) else encode(*value)
    return out


def sized(*values):
    body = encode(*values)
    size = len(body) + 3
    return bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + body


class Chunk:
    """One second of a recording. `first_id` moves the ids of its types."""

    def __init__(self, second=0, first_id=10):
        self.second = second
        self.ids = {name: first_id + i for i, name in enumerate(TYPES)}
        self.keys = {}
        self.pools = {}
        self.body = b""

    def constant(self, kind, *fields, key=None):
        data = encode(*fields)
        if (kind, data) not in self.keys:
            self.keys[kind, data] = len(self.keys) + 1 if key is None else key
            self.pools.setdefault(self.ids[kind], []).append((self.keys[kind, data], data))
        return self.keys[kind, data]

    def type(self, name):
        return self.constant("Class", 0, self.constant("Symbol", name))

    def stack(self, text, tier=0, truncated=False, signature="()V"):
        """From "a/Outer.main:3;a/Inner.leaf:9"."""
        frames = []
        for frame in reversed(text.split(";")):
            name, _, line = frame.partition(":")
            owner, method = name.rsplit(".", 1)
            symbols = [self.constant("Symbol", word) for word in (method, signature)]
            key = self.constant("Method", self.type(owner), *symbols)
            frames.append((key, int(line or 2**32 - 1), tier))
        return self.constant("StackTrace", int(truncated), frames)

    def event(self, kind, ms, *fields):
        self.body += sized(self.ids[kind], 5000 + ms * TICKS_PER_MS, *fields)

    def sample(self, kind, ms, stack, *fields, thread="main"):
        stack = self.stack(stack) if isinstance(stack, str) else stack
        self.event(kind, ms, self.constant("java.lang.Thread", "os", 7, thread), stack, *fields)

    def cpu(self, ms, stack, **options):
        self.sample("jdk.ExecutionSample", ms, stack, 0, **options)

    def setting(self, kind, name, value):
        self.event("jdk.ActiveSetting", 0, self.ids[kind], name, value)

    def metadata(self):
        strings = {}

        def element(tag, children=(), **attributes):
            words = [tag, *(str(word) for pair in attributes.items() for word in pair)]
            tag, *rest = [strings.setdefault(word, len(strings)) for word in words]
            return (tag, len(attributes), *rest, list(children))

        def field(name, kind):
            marks = {"*": {"constantPool": "true"}, "[": {"dimension": 1}}.get(kind[0], {})
            return element("field", name=name, **{"class": self.ids[kind.lstrip("*[")]}, **marks)

        types = [
            element("class", [field(*f.split()) for f in text.split(",") if f], name=name, id=key)
            for (name, text), key in zip(TYPES.items(), self.ids.values(), strict=True)
        ]
        root = element("root", [element("metadata", types)])
        return sized(0, 0, 0, 0, list(strings), root)

    def flush(self, ms):
        pools, self.pools = list(self.pools.items()), {}
        self.body += self.metadata() + sized(1, 5000 + ms * TICKS_PER_MS, 0, 0, 3, pools)

    def bytes(self):
        self.flush(1000)
        times = [(1_700_000_000 + self.second) * 10**9, 10**9, 5000, 1000 * TICKS_PER_MS]
        header = struct.pack(">4sHH7QI", b"FLR", 2, 1, 68 + len(self.body), 0, 0, *times, 1)
        return header + self.body

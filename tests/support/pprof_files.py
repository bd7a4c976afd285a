"""Builds pprof files field by field, so that tests can make odd and malformed ones."""

from collections import Counter


def varint(number):
    number &= 2**64 - 1
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(**fields):
    """`f2=5` is field 2. Zeros are left out, as encoders do."""
    return b"".join(field(int(key[1:]), value) for key, value in fields.items() if value)


class Profile:
    """Ids are large and far apart, since they need not be indexes."""

    def __init__(self, types=(("samples", "count"), ("cpu", "nanoseconds")), default=""):
        self.strings = {"": 0}
        self.functions = {}
        self.locations = {}
        self.parts = [field(1, message(f1=self.text(t), f2=self.text(u))) for t, u in types]
        self.parts.append(field(14, self.text(default)))
        self.parts.append(field(11, message(f1=self.text("cpu"), f2=self.text("nanoseconds"))))

    def text(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def function(self, name, file="", start=0):
        key = (name, file, start)
        if key not in self.functions:
            self.functions[key] = id_ = (len(self.functions) + 1) * 10**10
            body = message(f1=id_, f2=self.text(name), f4=self.text(file), f5=start)
            self.parts.append(field(5, body))
        return self.functions[key]

    def line(self, frame):
        name, file, line, start = (frame, "", 0, 0) if isinstance(frame, str) else frame
        return field(4, message(f1=self.function(name, file, start), f2=line))

    def location(self, frames):
        """A frame is a name, or (name, file, line, first line). A list is a frame and those that
        were inlined into it."""
        frames = tuple(frames) if isinstance(frames, list) else (frames,)
        if frames not in self.locations:
            self.locations[frames] = id_ = 3 * len(self.locations) + 1
            lines = b"".join(map(self.line, reversed(frames)))
            self.parts.append(field(4, field(1, id_) + lines))
        return self.locations[frames]

    def add(self, stack, *values, packed=True, **labels):
        """The stack has its root first."""
        ids = [self.location(frames) for frames in reversed(stack)]
        body = b""
        for number, items in ((1, ids), (2, values)):
            if packed:
                body += field(number, b"".join(map(varint, items)))
            else:
                body += b"".join(field(number, item) for item in items)
        for key, value in labels.items():
            content = {"f3": value} if isinstance(value, int) else {"f2": self.text(value)}
            body += field(3, message(f1=self.text(key), **content))
        self.parts.append(field(2, body))
        return self

    def encode(self, extra=b""):
        return b"".join([*self.parts, extra, *(field(6, text.encode()) for text in self.strings)])


def random_profile(rng, samples=40):
    """A CPU profile, and its nanoseconds by folded stack."""
    profile = Profile()
    stacks = Counter()
    for _ in range(samples):
        stack = ["main", *rng.choices(["parse", "lex", "emit", "größe"], k=rng.randrange(4))]
        count = rng.randrange(1, 9)
        profile.add(stack, count, count * 1000, zone=rng.choice("ab"))
        stacks[";".join(stack)] += count * 1000
    return profile.encode(), stacks

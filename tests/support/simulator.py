"""A discrete-event simulator of threads, GPU streams and ranks, which writes their trace.

It runs a program forwards, and knows nothing of graphs or of hotlap. Running it again with some
spans scaled gives the time that a prediction must meet. Times are nanoseconds.
"""

import heapq
import itertools
import random
import re
from collections import defaultdict

US = 1000
LAUNCH_LATENCY, KERNEL_GAP, WAKE_UP, CALL = 6 * US, 1 * US, 8 * US, 4 * US


class Signal:
    def __init__(self):
        self.time = None
        self.waiters = []


class World:
    """A process is a generator that yields a delay, or a Signal to wait for."""

    def __init__(self, seed, scales):
        self.seed, self.scales = seed, scales or {}
        self.now = 0
        self.agenda = []
        self.ids = itertools.count(1)
        self.events = defaultdict(list)  # By rank.
        self.draws = {}
        self.steps = defaultdict(list)  # By thread: each step's start, end and last GPU work.

    def start(self, process, delay=0):
        heapq.heappush(self.agenda, (self.now + delay, next(self.ids), process))

    def fire(self, signal):
        signal.time = self.now
        for process in signal.waiters:
            self.start(process)

    def run(self):
        while self.agenda:
            self.now, _, process = heapq.heappop(self.agenda)
            wanted = next(process, None)
            if isinstance(wanted, int):
                self.start(process, wanted)
            elif wanted and wanted.time is None:
                wanted.waiters.append(process)
            elif wanted:
                self.start(process)
        return self

    def factor(self, name):
        factor = 1
        for pattern, scale in self.scales.items():
            factor *= scale if re.search(pattern, name) else 1
        return factor

    def cost(self, rank, name, us):
        """The same in every run of one seed, whatever the order in which things happen."""
        draws = self.draws.setdefault((rank, name), random.Random(f"{self.seed} {rank} {name}"))
        return round(us * US * draws.uniform(0.8, 1.2) * self.factor(name))

    def mean_step(self):
        """In microseconds. A step counts from when the work of the one before is done."""
        lengths = []
        for steps in self.steps.values():
            before = 0
            for start, end, work in steps:
                finish = max([end, *(done.time for done in work)])
                lengths.append(finish - max(start, before))
                before = finish
        return sum(lengths) / len(lengths) / US


class Track:
    def __init__(self, world, tid, rank=0, pid=500):
        self.world, self.rank = world, rank
        self.where = {"pid": pid, "tid": tid}

    def emit(self, phase, name, time, **fields):
        event = {"ph": phase, "name": name, "ts": time / US, **self.where, **fields}
        self.world.events[self.rank].append(event)

    def span(self, name, start, category="work", **args):
        duration = (self.world.now - start) / US
        self.emit("X", name, start, dur=duration, cat=category, args=args)

    def work(self, name, us, category="work"):
        start = self.world.now
        yield self.world.cost(self.rank, name, us)
        self.span(name, start, category)

    def flow(self, phase, flow, time):
        self.emit(phase, "hand-over", time, id=flow, cat="flow", bp="e")


class Stream(Track):
    def __init__(self, world, number, rank):
        super().__init__(world, number, rank, pid=0)
        self.last = None  # The end of the work that it was given last.
        self.awaited = []

    def enqueue(self, name, body, category, correlation):
        before, awaited, self.awaited = self.last, self.awaited, []
        done = self.last = Signal()

        def run():
            yield LAUNCH_LATENCY
            for signal in filter(None, [before, *awaited]):
                yield signal
                yield max(signal.time + KERNEL_GAP - self.world.now, 0)
            start = self.world.now
            yield from body()
            self.span(name, start, category, correlation=correlation)
            self.world.fire(done)

        self.world.start(run())
        return done


class Host(Track):
    """A thread that drives a GPU."""

    def __init__(self, world, tid, rank, prefix, states_waits):
        super().__init__(world, tid, rank)
        self.prefix, self.states_waits = prefix, states_waits

    def call(self, name, during=None):
        start, correlation = self.world.now, next(self.world.ids)
        yield round(CALL * self.world.factor(self.prefix + name))
        for signal in during(correlation) if during else []:
            if signal.time is None:
                yield signal
        self.span(self.prefix + name, start, "cuda_runtime", correlation=correlation)
        return correlation

    def timed(self, name, us):
        cost = self.world.cost(self.rank, name, us)
        return lambda: iter([cost])

    def launch(self, stream, kernels, call="LaunchKernel"):
        correlation = yield from self.call(call)
        for name, us in kernels:
            body = us if callable(us) else self.timed(name, us)
            stream.enqueue(name, body, "kernel", correlation)

    def operator(self, name, us, stream, kernel, kernel_us):
        start = self.world.now
        yield self.world.cost(self.rank, name, us)
        yield from self.launch(stream, [(kernel, kernel_us)])
        self.span(name, start, "cpu_op")

    def copy_back(self, stream, us):
        name = "Memcpy DtoH (Device -> Pageable)"
        body = self.timed(name, us)
        yield from self.call(
            "MemcpyAsync", lambda id_: [stream.enqueue(name, body, "gpu_memcpy", id_)]
        )

    def synchronise(self, call, streams):
        yield from self.call(call, lambda _: [it.last for it in streams if it.last])

    def order(self, first, then):
        record = yield from self.call("EventRecord")
        wait = yield from self.call("StreamWaitEvent")
        then.awaited.append(first.last)
        if self.states_waits:
            then.span(
                "Stream Wait Event",
                self.world.now,
                "cuda_sync",
                correlation=wait,
                wait_on_stream=first.where["tid"],
                wait_on_cuda_event_record_corr_id=record,
            )


class Exchange:
    """A collective, which ends on all ranks once the last has come and the data has crossed."""

    def __init__(self, world, ranks):
        self.world, self.missing, self.done = world, ranks, Signal()

    def take_part(self, name, us):
        self.missing -= 1
        if self.missing == 0:
            yield self.world.cost(None, name, us)
            self.world.fire(self.done)
        yield self.done


NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def training(
    seed=1,
    scales=None,
    *,
    steps=6,
    ranks=1,
    layers=12,
    load_us=300,
    op_us=40,
    kernel_us=60,
    exchange_us=400,
    ending="DeviceSynchronize",
    graph=False,
    slow_rank=None,
    prefix="cuda",
    states_waits=False,
):
    """Data-parallel training, with the backward pass on its own thread and two gradient buckets."""
    world = World(seed, scales)
    exchanges = defaultdict(lambda: Exchange(world, ranks))

    def backward(thread, compute, network, step, done):
        yield WAKE_UP
        for layer in range(layers):
            name = "autograd::engine::evaluate_function: MmBackward0"
            yield from thread.operator(name, op_us, compute, "gemm_backward", 2 * kernel_us)
            if ranks > 1 and layer in (layers // 2, layers - 1):
                exchange = exchanges[step, layer]
                yield from thread.order(compute, network)
                part = (NCCL, lambda it=exchange: it.take_part(NCCL, exchange_us))
                yield from thread.launch(network, [part])
        yield WAKE_UP
        world.fire(done)

    def train(rank):
        main, helper = (Host(world, tid, rank, prefix, states_waits) for tid in (500, 501))
        compute, network = Stream(world, 7, rank), Stream(world, 20, rank)
        for step in range(steps):
            start = world.now
            yield from main.work(LOADER, load_us, "user_annotation")
            yield from main.work("augment", 2000 if rank == slow_rank else 50, "user_annotation")
            if graph:
                yield from main.launch(
                    compute, [("gemm_forward", kernel_us)] * layers, "GraphLaunch"
                )
            for _ in range(0 if graph else layers):
                yield from main.operator("aten::mm", op_us, compute, "gemm_forward", kernel_us)
            done = Signal()
            world.start(backward(helper, compute, network, step, done))
            yield done
            if ranks > 1:
                yield from main.order(network, compute)
            yield from main.operator("aten::add_", op_us, compute, "update", kernel_us)
            if ending == "copy":
                yield from main.copy_back(compute, 500)
            elif ending:
                yield from main.synchronise(ending, [compute])
            yield US
            main.span(f"ProfilerStep#{step}", start, "user_annotation")
            world.steps[rank].append((start, world.now, [compute.last]))

    for rank in range(ranks):
        world.start(train(rank))
    return world.run()


def gloo_training(seed=1, scales=None, *, steps=6, ranks=3, slow_rank=1):
    """Training on the CPU, where another thread runs each collective while the main one goes on."""
    world = World(seed, scales)
    exchanges = defaultdict(lambda: Exchange(world, ranks))

    def communicate(thread, step, done):
        yield WAKE_UP
        start = world.now
        yield from exchanges[step].take_part("gloo:all_reduce", 1500)
        thread.span("gloo:all_reduce", start, "user_annotation")
        world.fire(done)

    def train(rank):
        main, helper = Track(world, 500, rank), Track(world, 501, rank)
        for step in range(steps):
            start, done = world.now, Signal()
            yield from main.work("augment", 3000 if rank == slow_rank else 500, "user_annotation")
            yield from main.work("aten::mm", 1000, "cpu_op")
            yield from main.work("c10d::allreduce_", 20, "cpu_op")
            world.start(communicate(helper, step, done))
            yield from main.work("aten::sum", 600, "cpu_op")
            yield done
            yield WAKE_UP
            yield from main.work("aten::add_", 200, "cpu_op")
            main.span(f"ProfilerStep#{step}", start, "user_annotation")
            world.steps[rank].append((start, world.now, []))

    for rank in range(ranks):
        world.start(train(rank))
    return world.run()


def pipeline(seed=1, scales=None, *, stages, items=40, room=2):
    """A thread for each stage, with bounded queues between them. The last has the steps."""
    world = World(seed, scales)
    made, taken = defaultdict(Signal), defaultdict(Signal)
    flows = defaultdict(lambda: next(world.ids))

    def wait(thread, signal, sender, key):
        start = world.now
        yield 2 * US
        if signal.time is None:
            yield signal
            yield WAKE_UP
        sender.flow("s", flows[key], signal.time)
        thread.flow("f", flows[key], world.now - 1)
        thread.span("queue", start)

    def run(index, name, us):
        thread = threads[index]
        for item in range(items):
            start = world.now
            if index:
                yield from wait(thread, made[index - 1, item], threads[index - 1], (index, item))
            begun = world.now
            yield US
            world.fire(taken[index, item])
            yield US
            thread.span("take", begun)
            yield from thread.work(name, us)
            if index + 1 < len(stages) and item >= room:
                signal = taken[index + 1, item - room]
                yield from wait(thread, signal, threads[index + 1], (index, item, "room"))
            begun = world.now
            yield US
            world.fire(made[index, item])
            yield US
            thread.span("put", begun)
            if index + 1 == len(stages):
                thread.span("step", start)
                world.steps[0].append((start, world.now, []))

    threads = [Track(world, index) for index in range(len(stages))]
    for index, (name, us) in enumerate(stages.items()):
        world.start(run(index, name, us))
    return world.run()


def service(seed=1, scales=None, *, requests=12, interval_us=1500):
    """Requests that overlap. Each calls two services at once, and a third when both have answered.
    A call gets whichever track is free, and flows lead to it and back. `calls` has the same spans
    as (request, number, parent, name, start, end), where a request's own number is 1."""
    world = World(seed, scales)
    world.calls = []
    free_tracks, numbers = [], itertools.count(100)

    def call(parent, name, cost, done):
        track = free_tracks.pop() if free_tracks else Track(world, next(numbers))
        start, there, back = world.now, next(world.ids), next(world.ids)
        parent.flow("s", there, start)
        track.flow("f", there, start)
        yield cost
        track.span(name, start)
        world.calls.append((parent.where["tid"], there + 1, 1, name, start, world.now))
        track.flow("s", back, world.now)
        parent.flow("f", back, world.now)
        world.fire(done)
        yield US
        free_tracks.append(track)

    def serve(number, costs):
        thread, start = Track(world, number), world.now
        for names in (("search", "ads"), ("render",)):
            answers = [Signal() for _ in names]
            for name, answer in zip(names, answers, strict=True):
                yield 100 * US
                world.start(call(thread, name, costs[name], answer))
            yield from answers
        yield 100 * US
        thread.span("request", start)
        world.calls.append((number, 1, None, "GET /", start, world.now))
        world.steps[number].append((start, world.now, []))

    for number in range(requests):
        usual = {"search": 3000, "ads": 2000, "render": 1000}
        costs = {name: world.cost(0, name, us) for name, us in usual.items()}
        world.start(serve(number, costs), number * interval_us * US)
    return world.run()

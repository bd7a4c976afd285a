"""Builds and decodes Perfetto traces with Perfetto's own message definitions."""

import json
from collections import Counter, defaultdict

from google.protobuf import text_format
from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

BEGIN, END = "type: TYPE_SLICE_BEGIN", "type: TYPE_SLICE_END"


def build(*packets, sequence=1):
    """Encodes packets that are given in protobuf's text form."""
    text = "".join(f"packet {{ trusted_packet_sequence_id: {sequence} {one} }}" for one in packets)
    return text_format.Parse(text, Trace()).SerializeToString()


def event(time, body, packet=""):
    return f"timestamp: {time} {packet} track_event {{ {body} }}"


def span(track, name, start, end, more=""):
    return (
        event(start, f'{BEGIN} track_uuid: {track} name: "{name}" {more}'),
        event(end, f"{END} track_uuid: {track}"),
    )


def assert_all_known(message):
    assert len(UnknownFieldSet(message)) == 0
    for field, value in message.ListFields():
        if field.message_type:
            for inner in value if field.is_repeated else [value]:
                assert_all_known(inner)


class Decoded:
    """What the format's rules make of a file with one sequence. It ignores hotlap's notes."""

    def __init__(self, data):
        trace = Trace.FromString(data)
        assert_all_known(trace)
        assert trace.packet[0].sequence_flags & 1
        self.tracks, self.texts = {}, defaultdict(dict)
        self.slices, self.instants, self.counters, self.arrows = [], [], [], Counter()
        events = []
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id == 1
            for table, entries in packet.interned_data.ListFields():
                for entry in entries:
                    assert entry.iid and entry.iid not in self.texts[table.name]
                    self.texts[table.name][entry.iid] = entry.name
            if packet.HasField("track_descriptor"):
                track = packet.track_descriptor
                assert track.uuid and track.uuid not in self.tracks
                assert not track.parent_uuid or track.parent_uuid in self.tracks
                self.tracks[track.uuid] = track
            if packet.HasField("track_event"):
                assert packet.sequence_flags & 2 and packet.timestamp < 2**63
                events.append((packet.timestamp, packet.track_event, self.fields(packet)))
        self.replay(sorted(events, key=lambda one: one[0]))

    def value(self, annotation):
        if annotation.dict_entries:
            return self.members(annotation.dict_entries)
        if annotation.array_values:
            return [self.value(inner) for inner in annotation.array_values]
        kind = annotation.WhichOneof("value")
        value = getattr(annotation, kind)
        return json.loads(value) if kind == "legacy_json_value" else value

    def members(self, annotations):
        keys = self.texts["debug_annotation_names"]
        return {keys[a.name_iid] if a.name_iid else a.name: self.value(a) for a in annotations}

    def fields(self, packet):
        one = packet.track_event
        return {
            "track": self.tracks[one.track_uuid],
            "name": self.texts["event_names"][one.name_iid] if one.name_iid else "",
            "cat": ",".join(self.texts["event_categories"][i] for i in one.category_iids),
            "args": self.members(one.debug_annotations),
            "start": packet.timestamp,
            "end": None,
        }

    def replay(self, events):
        stacks, flows = defaultdict(list), {}
        for time, one, fields in events:
            stack = stacks[one.track_uuid]
            if one.type == TrackEvent.TYPE_SLICE_BEGIN:
                stack.append(fields)
                self.slices.append(fields)
            elif one.type == TrackEvent.TYPE_SLICE_END:
                stack[-1]["args"].update(fields["args"])
                fields = stack.pop()
                fields["end"] = time
            elif one.type == TrackEvent.TYPE_INSTANT:
                self.instants.append(fields)
            elif one.type == TrackEvent.TYPE_COUNTER:
                assert fields["track"].HasField("counter")
                value = getattr(one, one.WhichOneof("counter_value_field"))
                self.counters.append((fields["track"].name, time, value))
            for flow in one.terminating_flow_ids:
                self.arrows[flows.pop(flow, None), fields["name"]] += 1
            flows.update(dict.fromkeys(one.flow_ids, fields["name"]))

    def thread_of(self, track):
        return track.thread if track.HasField("thread") else self.tracks[track.parent_uuid].thread

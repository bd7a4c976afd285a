"""V8's sampling heap profiles."""

import json
from collections import Counter

from samples import sample_of
from support import CORPUS, fold, needs_corpus, run, run_json


def test_a_profile_from_node():
    data = sample_of("heapprofile")
    profile = json.loads(data)
    expected = Counter()
    waiting = [(node, []) for node in profile["head"]["children"]]
    for node, callers in waiting:
        stack = [*callers, node["callFrame"]["functionName"] or "(anonymous)"]
        expected[";".join(stack)] += node["selfSize"]
        waiting += [(child, stack) for child in node["children"]]
    assert fold("--strict", "--metric", "inuse_space", stdin=data) == +expected
    ids = {node["id"] for node, _ in waiting}  # What saving it allocates is not in the tree.
    samples = [sample for sample in profile["samples"] if sample["nodeId"] in ids]
    assert run_json("top", stdin=data)["samples"] == len(samples)
    assert "no times" in run("top", "--time", "1s..", stdin=data, status=1).stderr


@needs_corpus
def test_the_public_file_that_lists_no_samples():
    top = run_json("top", "--strict", CORPUS / "more/chrome.heapprofile.gz")
    first = top["rows"][0]
    assert (top["total"], first["name"], first["self"]) == (10030888, "(anonymous)", 3506144)

"""What the kiln command says about files, and the archives, drawings and timelines that it reads and writes."""

import io
import json
import re
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto, helper

from command_line import command
from text_models import normal, parse
from tiny_models import ROOT, difference, identity, serialize, value

pytestmark = pytest.mark.usefixtures("in_scratch_folder")

A, B = normal(2, 3), np.asfortranarray(2 * normal(2, 3)).astype(">f4")
ODD = 'a "b" \\N &amp; <c>\x1b é\\'


def subtract(*inputs, code=0):
    options = [f"--input={argument}" for argument in inputs]
    result = command("run", "m.onnx", *options, "--output", "out", model=difference(), code=code)
    return result.stderr if code else np.load("out/y.npy")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_feeds_inputs_by_name(save):
    save("x=1.npz", b=B, a=A, notes=np.array("unused"))
    save("one.npz", 3 * A)
    np.testing.assert_array_equal(subtract("x=1.npz"), A - B)
    np.testing.assert_array_equal(subtract("a=one.npz", "b=x=1.npz"), 3 * A - B)
    np.testing.assert_array_equal(subtract("b=one.npz", "x=1.npz"), A - 3 * A)


def test_an_archive_may_have_64_bit_sizes(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez_compressed("x.npz", a=A, b=B)
    assert b"PK\x06\x06" in Path("x.npz").read_bytes()
    np.testing.assert_array_equal(subtract("x.npz"), A - B)


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"text", "not a .npz"),
        (npz(a=A)[:-30], "truncated"),
        (npz(a=A).replace(A.tobytes(), bytes(24)), "damaged"),
        (npz(np.savez_compressed, a=A)[:60] + bytes(9) + npz(np.savez_compressed, a=A)[69:], "damaged"),
        (npz(c=A), "no array has the name of an input: a, b"),
        (npz(a=np.array([{}])), "no dtype"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_a_bad_archive_is_named_with_the_cause(contents, cause):
    Path("x.npz").write_bytes(contents)
    assert re.search(f"x.npz: .*{cause}", subtract("x.npz", code=1))


def test_inspect_shows_a_model_that_will_run():
    assert command("inspect", "m.onnx", model=identity(("batch", None, 3), np.int8, results="yz")).stdout == (
        f"format\n  IR version {onnx.IR_VERSION}; opsets ai.onnx 18\n"
        "inputs\n  x: int8[batch, ?, 3]\n"
        "outputs\n  y: int8[batch, ?, 3]\n  z: int8[batch, ?, 3]\n"
        "ops\n  2 Identity\n"
        "it will run\n"
    )


def test_inspect_lists_all_that_is_unsupported():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 19, "x": 1]>
      test (string[1] text, seq(float) list, float[2] v, bool c) => (seq(float) s, float[2] y) {
        a = x.Blur(v)
        b = x.Blur(a)
        d = Relu<sharpness = 2>(b)
        e = Cast<to = 17>(d)
        s = SequenceConstruct(e)
        y = If(c) <then_branch = t() => (r) { r = Frobnicate(v) }, else_branch = f() => (r) { r = Neg(v) }>
      }""")
    model.graph.initializer.append(helper.make_tensor("z", TensorProto.COMPLEX64, [1], [1j]))
    far = model.graph.initializer.add(name="far", data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    far.external_data.add(key="location", value="absent.bin")
    result = command("inspect", "m.onnx", model=model.SerializeToString(), code=1)
    shown, obstacles = result.stdout.split("unsupported or missing\n")
    assert "text: string[1]\n  list: a sequence\n" in shown
    assert "2 x.Blur, 1 Cast," in shown
    causes = ["complex64", "absent.bin", "dtype string", 'input "list"', 'output "s"', "x.Blur.*and 1 more",
              "sharpness", "float8e4m3fn", "Frobnicate"]  # fmt: skip
    for line, cause in zip(obstacles.splitlines(), causes, strict=True):
        assert re.search(cause, line)
    assert "will not run" in result.stderr


def test_inspect_says_how_far_it_could_check():
    model = parse("(float[4] x) => (y) { i = NonZero(x) y = Neg(i) }")
    assert "as far as its first" in command("inspect", "m.onnx", model=model).stdout
    model = parse("(float[2, 3] x) => (y) { y = MatMul(x, x) }")
    assert "inner sizes differ" in command("inspect", "m.onnx", model=model, code=1).stdout


def test_inspect_tries_the_shapes():
    model = parse("(float[n, 3] x) => (y) { y = MatMul(x, x) }")
    assert "does not take these shapes" in command("inspect", "m.onnx", model=model).stdout
    assert "it will run" in command("inspect", "m.onnx", "--shape", "x=3x3").stdout
    model = parse("(int64[1] x) => (y) <int64 a = {0}, int64 b = {4398046511104}> { y = Range(a, b, b) }")
    assert "(Range)" in command("inspect", "m.onnx", model=model, code=1).stdout


def two_products():
    nodes = [helper.make_node("MatMul", [ODD, "w"], ["h"]), helper.make_node("Relu", ["h"], ["r"], name=ODD),
             helper.make_node("MatMul", ["v", "r"], ["y"], name="last")]  # fmt: skip
    return serialize(nodes, [value(ODD, [40, 50])], [value("y", None)], {"w": normal(50, 60), "v": normal(30, 40)})


def test_the_drawing_shows_fused_kernels_and_keeps_names_as_text():
    command("inspect", "m.onnx", "--dump", "dot", "--output", ".", model=two_products())
    drawn = subprocess.run(["dot", "-Tsvg", "region0.dot"], capture_output=True, check=True)
    assert not drawn.stderr
    texts = [text.text for text in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
    assert texts.count(ODD.replace("\x1b", r"\x1b")) == 2
    assert "MatMul+Relu" in texts
    assert {" float32[40, 50]", " float32[40, 60]", " float32[30, 60]"} <= {t.replace("\xa0", " ") for t in texts}


def test_the_timeline_has_each_launch_inside_its_run():
    model = parse("""(float[4] x) => (y) <int64 trips = {5}> {
      y = Loop(trips, , x) <body = g(int64 i, bool c, float[4] s) => (bool c, float[4] t) { t = Tanh(s) }>
    }""")
    command("bench", "m.onnx", "--seconds", "0", "--trace", "t.json", model=model)
    events = [event for event in json.loads(Path("t.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert [event["name"] for event in events[:3]] == ["load", "first run, with compiling", "run"]
    run = events[2]
    inside = [event for event in events[3:] if event["ts"] < run["ts"] + run["dur"]]
    assert sum("Tanh" in event["name"] for event in inside) == 5
    edges = [run["ts"], *(t for e in inside for t in (e["ts"], e["ts"] + e["dur"])), run["ts"] + run["dur"]]
    assert np.diff(edges).min() > -0.002


def test_the_timeline_keeps_names_as_text():
    command("bench", "m.onnx", "--seconds", "0", "--trace", "out/t.json", model=two_products())
    names = [event["name"] for event in json.loads(Path("out/t.json").read_text())["traceEvents"]]
    assert any(name.endswith(ODD.replace("\x1b", r"\x1b")) for name in names)


def test_every_kernel_in_a_drawing_leads_to_an_output():
    path = ROOT / "tests/exports/dynamo_external.onnx"
    drawing = command("inspect", path, "--shape", "x=2x64x8", "--dump", "dot").stdout
    assert set(re.findall(r"  (site\d+) \[shape", drawing)) == set(re.findall(r"  (site\d+) ->", drawing))

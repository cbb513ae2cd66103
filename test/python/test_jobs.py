import json
import re
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import sluice
import uproot

ROOT = Path(__file__).parents[2]
LOOSE = {"Hlt1D2KPi.min_pt": 1000}


@pytest.fixture(scope="module")
def result(charm):
    return sluice.run(
        "hlt1_pp", charm, collections=["long_tracks", "fitted_tracks", "Hlt1D2KPi"], truth=True, set=LOOSE
    )


def test_tables_are_the_dump_with_the_same_digest(command, charm, result):
    words = ["--dump", "out", "--only", "long_tracks,line.Hlt1D2KPi", "--with-truth", "--json", "-"]
    words += ["--set", "Hlt1D2KPi.min_pt=1000"]
    assert json.loads(command("run", "hlt1_pp", charm, *words).stdout)["digest"] == result.summary["digest"]
    files = sorted(Path("out").glob("*.csv"))
    assert [file.stem for file in files] == [
        "flagged",
        "line.Hlt1D2KPi",
        "long_tracks",
        "true_particles",
        "true_vertices",
    ]
    for file in files[1:]:
        dumped, table = pd.read_csv(file), result[file.stem]
        assert list(dumped) == list(table) and set(table["run"]) == {77}
        for name in table:
            if name == "hits":
                assert list(dumped[name]) == [" ".join(map(str, hits)) for hits in table[name]]
            else:
                np.testing.assert_array_equal(dumped[name].to_numpy(table[name].dtype), table[name])


def test_matches_have_the_true_momentum_and_mass(result):
    tracks, particles = result["fitted_tracks"].to_awkward(), result["true_particles"].to_awkward()
    matched = tracks[tracks.true_particle >= 0]
    true = particles[matched.true_particle]
    assert ak.count(matched.p) > 0.9 * ak.count(tracks.p) and ak.all(true.pdg == matched.true_pdg)
    assert np.median(abs(ak.flatten(matched.p / true.p).to_numpy() - 1)) < 0.01
    d0 = result["Hlt1D2KPi"]
    masses = d0["mass"][abs(d0["true_pdg"]) == 421]
    assert len(masses) >= 5 and abs(np.median(masses) - 1865) < 12
    assert set(abs(d0["true_pdg"][d0["is_signal"] == 1])) == {421}


@pytest.mark.parametrize(
    ("sequence", "options", "table"),
    [
        ("its", {"system": "pp"}, "its_tracks"),
        ("hough", {}, "hough_tracks"),
        ("stt", {}, "stt_tracks"),
        ("full", {}, "its_tracks"),
        ("full", {}, "hough_tracks"),
        ("full", {}, "stt_tracks"),
    ],
)
def test_every_tracker_has_its_matches(sequence, options, table):
    result = sluice.run(sequence, events=30, collections=[table], truth=True, **options)
    tracks = result[table].to_awkward()
    matched = tracks[tracks.true_particle >= 0]
    true = result["true_particles"].to_awkward()[matched.true_particle]
    assert ak.count(matched.pt) > 0.5 * ak.count(tracks.pt) > 0
    assert np.median(abs(ak.flatten(matched.pt / true.pt).to_numpy() - 1)) < 0.1


def test_hits_of_a_shower_lie_along_it():
    result = sluice.run("clue", events=1, truth=True)
    hits, showers = result["calorimeter_hits"], result["true_particles"]
    own = hits["true_particle"] >= 0
    assert (
        np.median(np.cos(np.arctan2(hits["y"], hits["x"])[own] - showers["phi"][hits["true_particle"][own]]))
        > 0.99
    )


def test_chunks_add_up_to_the_run(charm, result):
    chunks = list(sluice.iterate("hlt1_pp", charm, events=100, set=LOOSE, collections=["long_tracks"]))
    assert [len(chunk.events) for chunk in chunks] == [100, 100, 100]
    assert [chunk.summary.get("digest") for chunk in chunks] == [None, None, result.summary["digest"]]
    joined = ak.concatenate([chunk["long_tracks"].to_awkward() for chunk in chunks])
    assert joined.hits.tolist() == result["long_tracks"].to_awkward().hits.tolist()


def test_a_job_that_is_left_early_ends():
    script = (
        "import sluice; chunks = sluice.iterate('stt', events=5, limit=3000); print(len(next(chunks).events))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "5\n", "")


def test_ctrl_c_stops_it_and_other_threads_run_meanwhile():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts without it
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sluice.run("stt", events=10**9, collections=[])


def test_files_read_back_equal(command, charm, result):
    result.to_parquet("out")
    result.to_root("out.root")
    words = ["--only", "long_tracks", "--with-truth", "--set=Hlt1D2KPi.min_pt=1000"]
    for output in ("cli.root", "cli"):
        command("export", "hlt1_pp", charm, *words, "-o", output)
    for stem, names in (("out", list(result)), ("cli", ["long_tracks", "true_particles"])):
        with uproot.open(f"{stem}.root") as file:
            assert json.loads(file["summary"])["digest"] == result.summary["digest"]
            for name in names:
                rows = result[name].to_awkward(by_event=False)
                assert file[name].classname == "TTree"
                assert file[name].arrays(rows.fields).tolist() == rows.tolist()
                assert pq.read_table(f"{stem}/{name}.parquet").to_pylist() == rows.tolist()
    assert list(result["long_tracks"].to_pandas()["hits"][3]) == list(result["long_tracks"]["hits"][3])


def test_a_refused_export_changes_nothing(command):
    command("export", "stt", "-n", 3, "-o", "a.root")
    before = Path("a.root").read_bytes()
    assert "stt_tracks" in command("export", "stt", "--only", "stt_track", "-o", "a.root", status=2).stderr
    assert Path("a.root").read_bytes() == before and len(list(Path().iterdir())) == 1


def test_flagged_events_are_a_table_and_a_warning():
    hits = {"event": [4, 5, 6], "x": [0, np.nan, 0], "y": [0, 0, 0]}
    with pytest.warns(sluice.SluiceWarning) as told:
        result = sluice.run("clue", hits=hits)
    assert (
        re.match("hits: line 3: .*x", str(told[0].message))
        and told[-1].category is sluice.FlaggedEventsWarning
    )
    assert told[0].filename == __file__ and list(result.flagged["event"]) == [1]
    assert result["clue_points"].to_awkward().event_number.tolist() == [[4], [], [6]]
    result.to_root("out.root")
    assert uproot.open("out.root")["flagged"]["reason"].array().tolist() == list(result.flagged["reason"])


def test_a_sequence_may_be_a_dict():
    sequence = json.loads((ROOT / "sequences/stt.json").read_text())
    digests = [
        sluice.run(one, events=20, seed=s).summary["digest"]
        for one, s in ((sequence, 5), ("stt", 5), ("stt", 6))
    ]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"files": "absent.mdf"}, ["absent.mdf"]),
        ({"set": {"stt_tracks.x": 1}}, ["--set", "stt_tracks.x=1"]),
        ({"streams": 0}, ["--streams", "0"]),
        ({"geometry": "absent"}, ["--geometry", "absent"]),
    ],
)
def test_refusals_have_the_command_s_words(command, arguments, words):
    with pytest.raises(sluice.ConfigurationError) as refusal:
        sluice.run("stt", **arguments)
    assert str(refusal.value) in command("run", "stt", *words, status=2).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        {"files": []},
        {"files": "a\0b"},
        {"files": b"\xff.mdf"},
        {"hits": {}},
        {"hits": np.zeros((3, 2))},
        {"evnets": 3},
        {"hits": {"x": [1], "y": [1, 2]}},
        {"hits": {"x": [1], "y": [1]}, "truth": True},
        {"help": True},
    ],
)
def test_nonsense_is_refused(arguments):
    with pytest.raises(sluice.ConfigurationError):
        sluice.run("clue", **arguments)


def test_a_report_shows_itself():
    page = sluice.run("stt", events=20, report=True)._repr_html_()
    assert page.startswith("<iframe") and page.count("<") == 2 and "stt_tracks" in page


def test_scan_inspect_and_catalogue(command, charm):
    command("simulate", "lhcb", "-n", 20, "-o", "plain.mdf")
    scanned = sluice.scan(
        "hlt1_pp", vary={"high_pt_track.min_pt": (500, 5000, 3)}, signal=charm, background="plain.mdf"
    )
    words = [
        "--vary",
        "high_pt_track.min_pt=500:5000:3",
        "--signal",
        charm,
        "--background",
        "plain.mdf",
        "--json",
        "-",
    ]
    assert scanned["signal"] == json.loads(command("scan", "hlt1_pp", *words).stdout)["signal"]
    assert sluice.inspect(charm)["events"] == 300
    assert sluice.catalogue()["clue"]["parameters"]["odf"]["default"] == 2
    with pytest.raises(sluice.ConfigurationError, match="absent"):
        sluice.inspect("absent.mdf")


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("d0_peak", r"\d\d+ true D0 at 186\d MeV"),
        ("clusters", "3 clusters"),
        ("own_hits", r"3 tracks.*1000\. 2000\. 5000\."),
    ],
)
def test_examples(name, printed, capsys):
    runpy.run_path(str(ROOT / f"examples/python/{name}.py"))
    assert re.match(printed, capsys.readouterr().out)


def test_yes_or_no_is_boolean_and_a_half_channel_is_a_number():
    result = sluice.run("hlt1_pp", events=1)
    assert result["long_tracks"]["in_muon_windows"].dtype == result["muon_hits"]["crossed"].dtype == bool
    assert result["scifi_hits"]["half"].dtype == np.int32


def test_masks_pick_rows(result):
    tracks = result["long_tracks"]
    muons = tracks["is_muon"]
    assert 0 < len(tracks["pt"][muons]) == muons.sum() < len(tracks)
    assert [list(hits) for hits in tracks["hits"][muons]] == [
        list(tracks["hits"][i]) for i in np.flatnonzero(muons)
    ]


@pytest.mark.parametrize(
    "script",
    [
        "threading.Thread(target=lambda: [sluice.clue(range(5000), dc=2, rhoc=2) for _ in range(9999)], daemon=True).start()",
        "it = sluice.iterate('stt', events=1, limit=99); next(it); time.sleep(0.2); os.fork() or sys.exit(); os.wait()",
    ],
)
def test_the_interpreter_ends_cleanly(script):
    script = f"import os, sys, threading, time, sluice; {script}; time.sleep(0.2)"
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0

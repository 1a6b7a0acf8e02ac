"""The experiment on a stand-in for JATOS, and the archive that JATOS imports."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from player import Player, downloaded
from running import ynat_command
from sites import SHORT, exported

import ynat
from ynat.errors import DataWarning

SOME = ["RDRL", "LDDL", "RRDD"]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jatos")
    (folder / "site").mkdir()
    (folder / "site" / "ynat-pilot.csv").write_text("someone's data")
    exported(ynat.assign(SHORT, own_order=True, versions=3), folder, "--jatos", folder / "study.jzip")
    return folder / "study.jzip"


@pytest.fixture
def visit(archive, browser, tmp_path):
    """Opens the study as JATOS would serve it from the archive."""
    zipfile.ZipFile(archive).extractall(tmp_path / "assets")
    (page,) = (tmp_path / "assets").glob("*/index.html")
    shutil.copy(Path(__file__).with_name("jatos.js"), page.parent)
    with (page.parent / "text.js").open("a") as texts:
        texts.write('TEXT.contact = "lab@example.org";')
    with browser.new_context() as context:
        yield lambda link: Player(context, page.as_uri() + link)


def server(player):
    return player.page.evaluate("jatos.server()")


def to_the_last_feedback(player):
    player.skip_warm_up()
    player.block(1, SOME)
    player.block(2, SOME[:2])
    return player


def read_results(player, path):
    path.write_text("\n".join(server(player)["results"]))
    return ynat.read_trials(path)


def test_the_archive_is_what_jatos_imports(archive):
    """The rules are those of ImportExportService, StudyDeserializer, Study, Component and StudyProperties."""
    (study_file,) = [path for path in zipfile.Path(archive).iterdir() if path.is_file()]
    (folder,) = [path for path in zipfile.Path(archive).iterdir() if path.is_dir()]
    content = json.loads(study_file.read_text())
    study, (component,) = content["data"], content["data"]["componentList"]
    assert (study_file.suffix, int(content["version"])) == (".jas", 3)
    assert set(study) <= {"uuid", "title", "description", "dirName", "comments", "componentList"}
    assert set(component) <= {"uuid", "title", "htmlFilePath", "reloadable", "active", "comments"}
    assert re.fullmatch(r"[\w-]+", study["dirName"]) and study["dirName"] == folder.name
    assert component["reloadable"] and component["uuid"] != study["uuid"]
    linked = set(re.findall(r'(?:src|href)="([\w.-]+)"', (folder / component["htmlFilePath"]).read_text()))
    assert {path.name for path in folder.iterdir()} == linked - {"jatos.js"} | {"index.html"}


def test_each_block_is_sent_and_sending_again_is_harmless(visit, tmp_path):
    player = visit("?PROLIFIC_PID=5f3a")
    player.skip_warm_up()
    player.block(1, SOME[:1])
    assert len(read_results(player, tmp_path / "plain.txt")) == 1
    for moves in SOME[1:]:
        player.trial(moves)
    assert len(read_results(player, tmp_path / "plain.txt")) == 3
    player.page.reload()
    player.read("Welcome back")
    player.block(2, SOME)
    player.click("Continue")
    player.see("has been sent")
    assert server(player)["ended"] == [True]
    player.page.reload()
    player.see("already finished")
    results = server(player)["results"]
    assert [result.count("5f3a") for result in results] == [0, 3, 6, 0]

    (tmp_path / "plain.txt").write_text("\n".join(results))
    with zipfile.ZipFile(tmp_path / "results.jrzip", "w") as packed:
        packed.writestr("metadata.json", "{}")
        for number, content in enumerate(results):
            packed.writestr(f"study_result_1/comp_result_{number}/data.txt", content)
        packed.extractall(tmp_path / "unpacked")
    for export in ("plain.txt", "results.jrzip", "unpacked"):
        with pytest.warns(DataWarning, match="identical cop|Skipped"):
            assert ynat.read_trials(tmp_path / export).sequence.tolist() == SOME * 2


@pytest.mark.filterwarnings("ignore:.*identical copies")
@pytest.mark.parametrize("reloads", [False, True])
def test_a_slow_answer_gives_one_file_and_the_study_still_ends(visit, tmp_path, reloads):
    player, before = to_the_last_feedback(visit("?id=p1")), downloaded()
    player.page.evaluate("localStorage.network = 'slow'")
    player.trial(SOME[2])
    assert len(ynat.read_trials(player.download(lambda: player.wait(30_000)))) == 6
    player.see("Their address is lab@example.org")
    if reloads:
        player.page.reload()
        player.read("Welcome back")
        player.wait(30_000)
        player.see("could not be sent")
    player.page.evaluate("localStorage.removeItem('network')")
    player.wait(31_000)
    player.click("Continue")
    player.see("has been sent")
    assert (len(downloaded() - before), server(player)["ended"]) == (1, [True])
    assert read_results(player, tmp_path / "plain.txt").sequence.tolist() == SOME * 2


def test_without_a_server_the_file_is_downloaded_and_one_can_try_again(visit, tmp_path):
    player = to_the_last_feedback(visit("?id=p1"))
    player.page.evaluate("localStorage.network = 'down'")
    player.trial(SOME[2])
    player.download(lambda: player.wait(12_000))
    assert len(read_results(player, tmp_path / "plain.txt")) == 3
    player.page.evaluate("localStorage.removeItem('network')")
    player.click("Try sending again")
    player.see("That was all")
    assert len(read_results(player, tmp_path / "plain.txt")) == 6


def test_versions_are_dealt_in_turn_even_if_two_people_come_at_once(visit, tmp_path):
    for number, link in enumerate(["", "", "&version=5", "", ""]):
        player = visit(f"?id=p{number}{link}")
        if number == 3:
            player.page.wait_for_load_state()
            player.wait(300)
        player.skip_warm_up()
        player.block(1, SOME[:1], last_feedback=0)
        if number == 2:
            player.page.evaluate("localStorage.rival = 1")  # who takes the third turn
    dealt = read_results(player, tmp_path / "plain.txt")
    assert dealt.version.tolist() == ["v1", "v2", "v2", "v1", "v2"]
    assert dealt.dealt_by.tolist() == ["jatos", "jatos", "link", "jatos", "jatos"]


def test_declining_ends_the_study_as_unsuccessful(visit):
    player = visit("?id=p1")
    player.click("I do not agree")
    player.see("chosen not to take part")
    assert server(player) | {"batch": {}} == {"results": [""], "ended": [False], "batch": {}}


def test_npms_own_error_is_shown(tmp_path):
    (tmp_path / "npm").write_text("#!/bin/sh\necho 'npm error self-signed certificate in chain' >&2\nexit 1\n")
    (tmp_path / "npm").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "YNAT_CACHE_DIR": str(tmp_path)}
    assert "self-signed certificate" in ynat_command("task", "--out", tmp_path / "site", fails=True, env=environment)

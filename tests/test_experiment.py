import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import absent
from player import Player
from running import ynat_command

import ynat
from ynat import task
from ynat.choices import Schedule
from ynat.errors import DataWarning
from ynat.experiment.rules import playable_block
from ynat.runtime.files import write_table

# A stand-in for jatos.js with the four members that we use, as JATOS's reference describes them.
JATOS = """window.jatos = {
  calls: [], failing: false,
  onLoad(callback) {
    addEventListener("load", () => { this.urlQueryParameters = { PROLIFIC_PID: "5f3a" }; callback(); });
  },
  submitResultData(data) {
    if (this.failing === "silently") return new Promise(() => {});
    return this.failing ? Promise.reject("offline") : Promise.resolve(this.calls.push(data));
  },
  endStudy() { this.calls.push("end"); },
};"""
SHORT = ynat.generate_design(7, blocks=2, trials=3)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if not shutil.which("npm"):
        absent("npm")
    folder = tmp_path_factory.mktemp("experiment")
    write_table(SHORT, folder / "design.csv")
    ynat_command("task", "--design", folder / "design.csv", "--out", folder / "site")
    return folder / "site"


@pytest.fixture
def context(browser):
    with browser.new_context(offline=True, viewport={"width": 900, "height": 700}) as context:
        yield context


def play_through(player):
    player.warm_up()
    for block in (1, 2):
        player.read(f"Block {block} of 2")
        for number in range(3):
            player.trial("LDDL" if number else "RDRL", feedback=3999 if (block, number) == (2, 2) else 4000)


def test_a_whole_session_is_recorded_and_fitted(site, context, tmp_path):
    address = f"{(site / 'index.html').as_uri()}?PROLIFIC_PID=%3D1%2B1,%22M%C3%BCller%22"
    player = Player(context, address)
    player.warm_up()
    player.read("Block 1 of 2")
    player.look("start")
    player.press("RRDD")  # too early to count
    player.wait(999)
    assert player.phase == "start"
    player.wait(1 + 700)
    player.press("DDD")
    assert "You can't move there" in player.text
    player.look("illegal move")
    player.press("LL")
    player.look("feedback")
    player.wait(3999)
    assert player.phase == "feedback"
    player.wait(1)

    player.wait(1000)
    player.press("LD")
    player.wait(5999)
    assert player.phase == "response"
    player.wait(1)
    assert "Too slow" in player.text
    player.look("time-out")
    player.page.reload()  # during the feedback: the trial is kept and not repeated
    player.read("Welcome back")
    player.trial("RDRL", thinking=5900)

    player.read("Block 2 of 2")
    player.wait(1000)
    player.press("RR")
    player.page.close()  # during the response: the trial starts again
    errors, player = player.errors, Player(context, address)
    player.read("Welcome back")
    player.trial("LDDL", thinking=250)
    player.trial("RRDD", thinking=300)
    with player.page.expect_download() as download:
        player.trial("LDDL", thinking=350)
    download.value.save_as(tmp_path / "data" / download.value.suggested_filename)
    player.look("end")
    assert errors + player.errors == []

    trials = ynat.read_trials(tmp_path / "data")
    assert set(trials.participant) == {'=1+1,"Müller"'}
    pd.testing.assert_frame_equal(trials[list(SHORT)], ynat.read_design(SHORT))
    assert trials.sequence.tolist() == ["DDLL", "LD", "RDRL", "LDDL", "RRDD", "LDDL"]
    assert trials.rt_ms.tolist() == [700, 6000, 5900, 250, 300, 350]
    done = trials.drop(index=1)
    exact = Schedule.of(done).features()["points"][range(5), [task.INDEX[moves] for moves in done.sequence]]
    assert (done.points - exact).abs().max(skipna=False) < 16
    bonus = done.reward - task.reward(done.points, done.goal)
    assert ((bonus == 0) | ((bonus == 20) & (done.bonus == 1) & (done.sequence == "LDDL"))).all()
    assert trials.reward[1] == 0
    assert f"total reward is {trials.reward.sum():.0f}." in player.text
    ynat_command("fit", tmp_path / "data", "--min-trials", 5, "--out", tmp_path / "fit")
    assert pd.read_csv(tmp_path / "fit" / "fits.csv").trials.tolist() == [5] * 4


def test_the_browsers_rewards_and_noise_equal_the_packages(site, context):
    page, design = (
        Player(context, (site / "index.html").as_uri()).page,
        ynat.generate_design(1, das="RDRL", bonus_value=8),
    )
    theirs = page.evaluate(
        "([trials, all]) => trials.map((trial) => all.map((moves) => expectedReward(PLAN.rules, trial, moves)))",
        [design.to_dict("records"), list(task.SEQUENCES)],
    )
    np.testing.assert_array_equal(theirs, Schedule.of(design).features()["reward"])
    noise = np.array(page.evaluate("Array.from({ length: 100000 }, () => noise(PLAN.rules))"))
    assert (noise.mean(), noise.var()) == pytest.approx((0, 1.3**2 + 1 / 12), abs=0.05)


def test_without_an_id_in_the_address_it_is_asked_for(site, context):
    player = Player(context, (site / "index.html").as_uri() + "?PROLIFIC_PID={{%PROLIFIC_PID%}}")
    player.page.get_by_role("textbox").fill("007")
    player.look("ask for the ID")
    player.page.keyboard.press("Enter")
    player.read("Welcome!")
    player.page.reload()
    player.read("Welcome back")
    assert player.page.evaluate("Object.keys(localStorage)")[0].endswith(":007")


@pytest.fixture
def on_jatos(site, context, tmp_path):
    shutil.copytree(site, tmp_path / "site")
    (tmp_path / "site" / "jatos.js").write_text(JATOS)
    player = Player(context, (tmp_path / "site" / "index.html").as_uri())
    play_through(player)
    return player


def test_jatos_gets_the_data_once_and_its_exports_are_read(on_jatos, tmp_path):
    on_jatos.wait(1)
    on_jatos.page.get_by_text("has been sent").wait_for()
    result, end = on_jatos.page.evaluate("jatos.calls")
    assert end == "end"
    on_jatos.page.reload()
    on_jatos.page.get_by_text("has been sent").wait_for()
    assert on_jatos.page.evaluate("jatos.calls") == ["end"]

    results = [result, "", result.replace("5f3a", "6b01"), result]  # one was sent twice
    (tmp_path / "plain.txt").write_text("\n".join(results))
    with zipfile.ZipFile(tmp_path / "results.jrzip", "w") as archive:
        archive.writestr("metadata.json", "{}")
        for number, content in enumerate(results):
            archive.writestr(f"study_result_{number}/comp_result_{number}/data.txt", content)
        archive.extractall(tmp_path / "unpacked")
    for export in ("plain.txt", "results.jrzip", "unpacked"):
        with pytest.warns(DataWarning) as notes:
            trials = ynat.read_trials(tmp_path / export)
        assert trials.groupby("participant").size().to_dict() == {"5f3a": 6, "6b01": 6}
        assert any("identical cop" in str(note.message) for note in notes)


@pytest.mark.parametrize("failing", ["loudly", "silently"])
def test_a_failed_upload_falls_back_to_the_download(on_jatos, failing):
    on_jatos.page.evaluate(f"jatos.failing = '{failing}'")
    with on_jatos.page.expect_download() as download:
        on_jatos.wait(1)
        on_jatos.wait(30_000)
    assert "could not be sent" in on_jatos.text
    on_jatos.look("failed upload")
    assert len(ynat.read_trials(download.value.path())) == 6
    assert on_jatos.page.evaluate("jatos.calls") == []


def test_exporting_again_keeps_a_translation(site, tmp_path):
    shutil.copytree(site, tmp_path / "site")
    (tmp_path / "site" / "text.js").write_text("// übersetzt", encoding="utf-8")
    ynat_command("task", "--out", tmp_path / "site")
    assert (tmp_path / "site" / "text.js").read_text(encoding="utf-8") == "// übersetzt"
    assert (tmp_path / "site" / "plan.js").read_text().count('"block": 16') == 20


def test_the_books_block_plays_by_touch_and_by_keys(browser, tmp_path):
    (tmp_path / "page.html").write_text('<meta charset="utf-8">' + playable_block(SHORT), encoding="utf-8")
    with browser.new_context(offline=True, has_touch=True, viewport={"width": 360, "height": 640}) as context:
        player = Player(context, (tmp_path / "page.html").as_uri())
        player.page.get_by_text("Play without it").tap()
        assert len(player.page.locator("svg text").all()) == 25  # values are printed, not only coloured
        player.wait(60_000)
        for name in ("Up-left", "Down", "Down", "Up-left"):
            player.look("phone")
            player.page.get_by_text(name).tap()
        player.wait(1500)
        player.trial("RRDD", feedback=1500)
        player.trial("RDRL", feedback=1500)
        with player.page.expect_download() as download:
            player.page.get_by_text("Download your trials").tap()
        player.look("review")
        assert ynat.read_trials(download.value.path()).sequence.tolist() == ["LDDL", "RRDD", "RDRL"]
        best = [float(cell) for cell in player.page.locator("td:last-child").all_inner_texts()]
        assert best == Schedule.of(SHORT[:3]).features()["reward"].max(axis=1).tolist()

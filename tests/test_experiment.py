"""The experiment in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from player import Player, downloaded
from running import ynat_command
from sites import SHORT, exported

import ynat
from ynat import task
from ynat.choices import Schedule
from ynat.experiment.rules import playable_block

SOME = ["RDRL", "LDDL", "LDDL"]
SIDEWAYS = {"has_touch": True, "is_mobile": True, "viewport": {"width": 844, "height": 390}}
in_both_browsers = pytest.mark.parametrize("context", ["browser", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return exported(SHORT.assign(cue=["=red", 'a "blue", one', None] * 2), tmp_path_factory.mktemp("experiment"))


@pytest.fixture
def own_site(site, tmp_path):
    return shutil.copytree(site, tmp_path / "site")


@pytest.fixture
def context(request):
    browser = request.getfixturevalue(getattr(request, "param", "browser"))
    with browser.new_context(viewport={"width": 900, "height": 700}) as context:
        yield context


def at_first_block(context, site, link="?id=p1"):
    player = Player(context, (site / "index.html").as_uri() + link)
    player.skip_warm_up()
    return player


def finish(player, into):
    """Both blocks, and the file."""
    player.block(1, SOME)
    player.block(2, SOME, last_feedback=0)
    player.download(lambda: player.wait(4000), into)


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


@in_both_browsers
def test_a_whole_session_is_recorded_and_fitted(site, context, tmp_path):
    address = f"{(site / 'index.html').as_uri()}?PROLIFIC_PID=%3D1%2B1,%22M%C3%BCller%22"
    player = Player(context, address)
    player.warm_up()
    player.read("Block 1 of 2")
    player.look("start")
    player.press("RRDD")  # too early to count
    player.wait(999)
    assert player.phase == "start"
    assert "Down (V)" in player.text
    player.wait(1 + 700)
    player.press("DDD")
    assert "You can't move there" in player.text
    player.look("illegal move")
    player.wait(200)
    player.press("LL")
    player.look("feedback")
    player.wait(3999)
    assert player.phase == "feedback"
    player.wait(1)

    player.wait(1000)
    player.press("LD")
    player.page.evaluate("dispatchEvent(new Event('blur'))")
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
    player.press("RRD")
    player.page.close()  # during the response: the trial is lost
    errors, player = player.errors, Player(context, address)
    player.read("Welcome back")
    player.trial("RRDD", thinking=300)
    player.download(lambda: player.trial("LDDL", thinking=350), tmp_path)
    player.click("Continue")
    player.see("Thank you")
    assert errors + player.errors == []

    trials = ynat.read_trials(tmp_path)
    assert set(trials.participant) == {'=1+1,"Müller"'}
    pd.testing.assert_frame_equal(trials[list(SHORT)], ynat.read_design(SHORT))
    assert trials.cue[:2].tolist() == ["=red", 'a "blue", one']
    assert trials.sequence.tolist() == ["DDLL", "LD", "RDRL", "RRD", "RRDD", "LDDL"]
    assert trials.rt_ms.fillna(0).tolist() == [900, 6000, 5900, 0, 300, 350]
    assert trials.filter(like="move").iloc[0].tolist() == [700, 700, 900, 900, 1]
    assert trials.onset_ms[1] - trials.onset_ms[0] == 1000 + 900 + 4000
    assert trials.focus_lost_ms[1] == trials.onset_ms[1] + 1000
    assert (trials.interrupted.tolist(), trials.reloads.tolist()) == ([0, 0, 0, 1, 0, 0], [0, 0, 1, 1, 0, 0])
    assert (trials.session[0], trials.date[0][:10], trials.check_attempts[0]) == (1, "1970-01-01", 1)
    done = trials.drop(index=[1, 3])
    exact = Schedule.of(done).features()["points"][range(4), [task.INDEX[moves] for moves in done.sequence]]
    assert (done.points - exact).abs().max(skipna=False) < 16
    bonus = done.reward - task.reward(done.points, done.goal)
    assert ((bonus == 0) | ((bonus == 20) & (done.bonus == 1) & (done.sequence == "LDDL"))).all()
    assert trials.reward[1] == trials.reward[3] == 0
    assert f"total reward is {trials.reward.sum():.0f}." in player.text
    assert ynat.fit(trials, "EVM").summary.trials.tolist() == [4]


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


@in_both_browsers
def test_one_computer_serves_several_people_and_visits(site, context, tmp_path):
    def log_in(player, participant):
        player.page.get_by_role("textbox").fill(participant)
        player.look("ask for the ID")
        player.page.keyboard.press("Enter")
        player.see("I agree")
        assert not player.page.get_by_role("textbox").count()

    def play(player):
        player.skip_warm_up()
        finish(player, tmp_path)
        player.click("Continue")
        player.see("Thank you")

    player, before = Player(context, (site / "index.html").as_uri() + "?PROLIFIC_PID={{%PROLIFIC_PID%}}"), downloaded()
    log_in(player, "007")
    play(player)
    player.page.reload()
    player.see("already finished")
    assert "Participant 007, visit 1" in player.text
    assert "total" not in player.text
    player.click("Same participant, next visit")
    player.page.wait_for_url("**session=2*")
    play(player)
    player.click("Next participant")
    log_in(player, "8")
    play(player)
    assert len(downloaded() - before) == 3
    with np.testing.assert_no_warnings():
        trials = ynat.read_trials(tmp_path)
    assert trials.groupby(["participant", "session"]).size().to_dict() == {("007", 1): 6, ("007", 2): 6, ("8", 1): 6}


@in_both_browsers
def test_only_the_newest_tab_runs(site, context):
    first = at_first_block(context, site)
    first.read("Block 1 of 2")
    first.trial("RDRL", feedback=0)
    second = Player(context, first.page.url)
    first.see("running in another tab")
    second.see("Welcome back")
    second.wait(60_000)  # in which the first would have timed out
    second.read("Welcome back")
    for moves in ("RRDD", "LDDL"):
        second.trial(moves)
    second.block(2, SOME, last_feedback=0)
    trials = ynat.read_trials(second.download(lambda: second.wait(4000)))
    assert trials.sequence.tolist() == ["RDRL", "RRDD", "LDDL", *SOME]


def test_a_tab_that_was_replaced_on_the_last_trial_saves_no_file(site, context):
    first = at_first_block(context, site)
    first.block(1, SOME)
    first.block(2, SOME[:2])
    first.wait(1100)
    first.press("RD")
    before, second = downloaded(), Player(context, first.page.url)
    second.see("Welcome back")
    second.wait(12_000)
    assert ynat.read_trials(second.download(lambda: second.read("Welcome back"))).interrupted.sum() == 1
    assert len(downloaded() - before) == 1


def test_a_faulty_questionnaire_does_not_cost_the_trials(own_site, context, tmp_path):
    edit(own_site / "questionnaires.js", "after: (jsPsych) => []", "after: () => [{ type: jsPsychSurveyLikert }]")
    player = at_first_block(context, own_site)
    finish(player, tmp_path)
    player.see("A page could not be shown")
    assert len(ynat.read_trials(next(tmp_path.glob("*.csv")))) == 6


def test_named_people_get_their_own_version_and_each_visit_its_own_rows(context, tmp_path):
    visits = SHORT.assign(session=SHORT.block, block=1)
    site = exported(pd.concat(visits.assign(participant=name, arm=name[0]) for name in ("Ann", "Bo", "Cy")), tmp_path)
    player = at_first_block(context, site, "?id=bo&session=02")
    player.block(1, SOME, last_feedback=0)
    trials = ynat.read_trials(player.download(lambda: player.wait(4000)))
    assert trials.goal.tolist() == SHORT.goal[3:].tolist()
    assert trials.loc[0, ["session", "version", "arm", "dealt_by"]].tolist() == [2, "Bo", "B", "name"]
    Player(context, (site / "index.html").as_uri() + "?id=bo&session=3").see("The design has no session 3")


def test_no_trial_begins_in_a_hidden_tab(site, context):
    player = at_first_block(context, site)
    player.read("Block 1 of 2")
    player.trial("RDRL", feedback=0)
    player.page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
    player.wait(60_000)
    player.page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    player.trial("RRDD")
    player.trial("LDDL")
    player.see("Block 2 of 2")


def assert_all_on_screen(player):
    for part in player.page.locator(".ynat-board :is(svg, button, .ynat-top div)").all():
        box = part.bounding_box()
        assert box["y"] >= 0 and box["y"] + box["height"] <= player.page.viewport_size["height"]
        assert box["x"] >= 0 and box["x"] + box["width"] <= player.page.viewport_size["width"]
    goal, points, total = (player.page.get_by_text(label).bounding_box() for label in ("Goal:", "Points:", "Total"))
    assert points["height"] == goal["height"] < 30
    assert total["x"] > points["x"] + points["width"]


@pytest.mark.parametrize("size", [(844, 390), (360, 640)], ids=str)
def test_a_phone_shows_everything_and_names_no_keys(site, browser, size):
    with browser.new_context(**SIDEWAYS | {"viewport": dict(zip(("width", "height"), size, strict=True))}) as context:
        player = Player(context, (site / "index.html").as_uri() + "?id=p1")
        player.click("I agree")
        player.click("Continue")
        player.see("↓ Down moves down")
        assert "space" not in player.text
        player = Player(context, (site / "index.html").as_uri() + "?id=p2")
        player.skip_warm_up()
        player.read("Block 1 of 2")
        player.wait(1000)
        player.look(f"phone {size}")
        assert_all_on_screen(player)
        assert "(V)" not in player.text


def test_a_double_tap_turns_one_page(site, context):
    player = Player(context, (site / "index.html").as_uri() + "?id=p1")
    player.click("I agree")
    player.click("Continue")
    player.wait(200)
    box = player.page.get_by_role("button").bounding_box()
    player.page.mouse.click(box["x"] + 10, box["y"] + 10)
    player.page.keyboard.press("Space")
    assert "You start in the centre" in player.text


def test_keys_count_by_their_place_on_a_russian_layout(site, context):
    player = at_first_block(context, site)
    player.read("Block 1 of 2")
    player.wait(1100)
    for key, code in [("j", "KeyC"), ("и", "KeyB"), ("м", "KeyV"), ("И", "KeyB"), ("с", "KeyC")]:  # j, as on Dvorak
        player.page.dispatch_event("body", "keydown", {"key": key, "code": code})
    player.wait(4000)
    player.trial("LDDL")
    player.trial("LDDL")
    player.block(2, SOME, last_feedback=0)
    assert ynat.read_trials(player.download(lambda: player.wait(4000))).sequence[0] == "RDRL"


@pytest.mark.parametrize(
    ("context", "old", "new", "message"),
    [
        ("browser", '"Too slow!"', '"Too "slow"!"', "text.js is missing or has a fault, such as a stray quotation"),
        ("firefox", '"Y-navigation task"', '"The "Y" task"', "text.js, line 6: SyntaxError"),
        ("browser", '["Sending your data. Please keep this page open."]', '"Wait"', "sending must be a list"),
        ("browser", 'answer: "I may', 'answer: "We may', '"What is true of the grey path?" is not one of its options'),
    ],
    indirect=["context"],
    ids=range(4),
)
def test_a_fault_in_the_texts_is_named(own_site, context, old, new, message):
    edit(own_site / "text.js", old, new)
    Player(context, (own_site / "index.html").as_uri()).see(message)


def test_exporting_again_keeps_the_labs_files_and_names_a_faulty_line(own_site, context):
    (own_site / "text.js").write_text('const TEXT = { welcome: ["Grüß <b>Gott</b>!"], consent: [] };', "utf-8")
    ynat_command("task", "--out", own_site)
    player = Player(context, (own_site / "index.html").as_uri() + "?id=p1")
    player.read("Grüß <b>Gott</b>!")
    player.see("You start in the centre")
    assert player.page.evaluate("PLAN.versions[0].blocks.length") == 16
    edit(own_site / "text.js", "[] }", '["a"b"] }')
    assert "text.js:1" in ynat_command("task", "--out", own_site, fails=True)


def test_someone_who_declines_leaves_nothing(site, context):
    player = Player(context, (site / "index.html").as_uri() + "?id=p1")
    player.click("I do not agree")
    player.see("chosen not to take part")
    assert "p1" not in player.page.evaluate("JSON.stringify(localStorage)")


def test_the_check_repeats_until_right_and_a_labs_answers_become_columns(own_site, context):
    edit(own_site / "questionnaires.js", "    // { type", "    { type")
    skipped = "{ timeline: [{ type: jsPsychSurveyText, questions: [] }], conditional_function: () => false }"
    likert = "{ type: jsPsychSurveyLikert, questions: ["
    likert += '{ prompt: "Fun?", labels: ["no", "yes"] }, { prompt: "Old?", name: "age", labels: ["no"] }] }'
    edit(own_site / "questionnaires.js", "after: (jsPsych) => []", f"after: (jsPsych) => [{skipped}, {likert}]")
    player = Player(context, (own_site / "index.html").as_uri() + "?id=p1")
    player.click("I agree")
    player.see("How old are you?")
    player.page.get_by_role("textbox").fill("31")
    player.click("Continue")
    answer = player.answer

    def wrong_at_first(*right):
        answer("as many points", "I may take it")
        player.see("Not quite")
        answer(*right)

    player.answer = wrong_at_first
    player.train()
    player.block(1, SOME)
    player.block(2, SOME)
    player.see("Fun?")
    for option in player.page.get_by_role("radio").all():
        option.check()
    trials = ynat.read_trials(player.download(lambda: player.click("Continue")))
    answers = trials[["age", "after_2_Q0", "age_again", "check_attempts"]]
    assert answers.drop_duplicates().to_numpy().tolist() == [[31, 1, 0, 2]]
    player.see("This study asks whether")


def test_the_books_block_fits_a_phone_on_its_side(browser, tmp_path):
    page = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">' + playable_block(SHORT)
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    with browser.new_context(**SIDEWAYS) as context:
        player = Player(context, (tmp_path / "page.html").as_uri())
        player.page.get_by_text("Play without it").tap()
        player.look("book sideways")
        assert_all_on_screen(player)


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

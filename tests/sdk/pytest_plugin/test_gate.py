"""What `--eval-record` writes, and when `--eval-baseline` fails a session."""

import tomllib

import pytest

from evalplatform_sdk.files.baseline import baseline_lines, read_baseline
from tests.support.installation import ROOT
from tests.support.pytest_project import PLUGIN, TESTS, Project

pytest_plugins = ["pytester"]
CASE = "test_agent.py::test_case[{}]".format
XDIST = ("-p", "xdist.plugin", "-n", "2")


@pytest.fixture
def repo(pytester, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return Project(pytester, monkeypatch)


@pytest.fixture
def recorded(repo):
    assert repo.record().ret == 0
    return repo


def ended(result, code, *texts):
    said = "\n".join(result.outlines + result.errlines)
    assert result.ret == code, said
    for text in texts:
        assert text in said


@pytest.mark.parametrize("folder", [".", "sdk"])
def test_both_distributions_name_the_plugin_as_its_module_so_that_it_loads_once(folder):
    project = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]

    assert project["entry-points"]["pytest11"] == {PLUGIN: PLUGIN}


def test_without_the_options_a_test_runs_once_and_fails_as_ever(repo):
    result = repo.run("--strict-markers", a="f")

    result.assert_outcomes(passed=3, failed=1)
    assert repo.calls() == dict.fromkeys("abcd", 1)


def test_an_ordinary_session_imports_only_the_hooks(repo):
    repo.write("""
        import sys

        def test_imports():
            ours = {name for name in sys.modules if name.startswith(("evalplatform", "pydantic"))}
            assert ours == {"evalplatform_sdk", "evalplatform_sdk.pytest_plugin"}
    """)
    ended(repo.pytester.runpytest_subprocess("-p", PLUGIN), 0)


def test_a_recording_is_a_baseline_file_of_five_runs_a_test(repo):
    result = repo.record(b="f", c="pfep")

    ended(result, 0, "Recorded 20 runs of 4 cases in baseline.jsonl: 13 passed, 6 failed, 1 error")
    result.assert_outcomes(passed=3, xfailed=1)
    assert repo.recorded()["test_case[c]"] == {"pass": 3, "fail": 1, "error": 1}
    assert b"".join(baseline_lines(read_baseline(repo.baseline))) == repo.baseline.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "script", "code", "why"),
    [
        ((), {"a": "e"}, 1, "every run of 1 case ended in an error"),
        ((), {"c": "pi"}, 2, "2 eval tests did not finish"),
        (("--continue-on-collection-errors",), {}, 1, "pytest could not collect test_bad.py"),
    ],
)
def test_a_recording_with_a_gap_leaves_the_old_file(repo, arguments, script, code, why):
    repo.baseline.write_text(old := '{"case": "old", "outcome": "pass", "fingerprint": ""}')
    if arguments:
        repo.write("import nowhere", "test_bad")

    ended(repo.record(*arguments, **script), code, f"was not written: {why}")
    assert repo.baseline.read_text() == old


def test_a_recording_does_not_replace_the_tests_own_file(repo):
    written = (path := repo.pytester.path / "test_agent.py").read_text()

    ended(repo.run("--eval-record", path.name), 4, "test_agent.py is not a baseline")
    assert path.read_text() == written


def test_a_flaky_test_is_cleared_and_one_that_never_worked_is_expected_to_fail(repo):
    repo.record(d="f")
    result = repo.check(a="ffp", d="f")

    ended(result, 0, "Ship: nothing that worked is broken in the 4 cases", "Flaky (1)")
    result.assert_outcomes(passed=3, xfailed=1)
    assert repo.calls() == {"a": 4, "b": 3, "c": 3, "d": 3}


def test_a_broken_test_is_rerun_and_holds_and_junit_has_each_test_once(recorded):
    result = recorded.check(b="f")

    ended(result, 1, f"Hold: 1 case that worked is broken: {CASE('b')}.", "AssertionError")
    assert recorded.calls()["b"] > 3
    assert recorded.junit() == [
        ("test_case[a]", "passed"),
        ("test_case[b]", "failure"),
        ("test_case[c]", "passed"),
        ("test_case[d]", "passed"),
        ("ship or hold", "failure"),
    ]


def test_a_break_can_be_accepted(recorded):
    ended(recorded.check("--eval-accept", CASE("b"), b="f"), 0, "apart from what was accepted")
    ended(recorded.check("--eval-accept", "b"), 4, "the baseline has no test b")


def test_an_agents_exception_is_an_error_and_leaves_it_undecided(recorded):
    result = recorded.check(b="e")

    ended(result, 1, "Undecided: 1 case that worked kept ending in errors", "The model is down.")
    result.assert_outcomes(passed=3, errors=1)


def test_a_drop_in_the_whole_set_fails_the_session_and_junit_with_no_failed_test(recorded):
    result = recorded.check(**dict.fromkeys("abcd", "ffp"))

    ended(result, 1, "Hold: the set as a whole passes less often")
    result.assert_outcomes(passed=4)
    assert recorded.junit()[-1] == ("ship or hold", "failure")


def test_an_unmarked_test_runs_once_and_fails_a_session_that_ships(recorded):
    recorded.write("def test_plain(): assert answer('plain') == 'right'", "test_plain")

    ended(recorded.check(plain="fp"), 1, "Ship:")
    assert recorded.calls()["plain"] == 1


def test_one_failure_of_a_must_pass_test_holds(recorded):
    recorded.write(TESTS.replace("mark.eval", "mark.eval(must_pass=True)"))
    result = recorded.check(a="pfp")

    ended(result, 1, "Hold:", "1 must-pass case failed")
    result.assert_outcomes(passed=3, failed=1)


@pytest.mark.parametrize(
    ("mark", "decision"),
    [("skip", "Undecided"), ("xfail", "Hold"), ("xfail(run=False)", "Undecided")],
)
def test_a_marker_cannot_hide_a_test_that_worked(recorded, mark, decision):
    cases = f'[*"abc", pytest.param("d", marks=pytest.mark.{mark})]'
    recorded.write(TESTS.replace('"abcd"', cases))

    ended(recorded.check(d="f"), 1, f"{decision}: 1 case that worked")


def test_a_skipped_module_cannot_hide_a_test_that_worked(repo):
    source = "@pytest.mark.eval\ndef test_other(): pass"
    repo.write(source, "test_other")
    repo.record()
    repo.write(f"pytest.importorskip('nowhere')\n{source}", "test_other")

    ended(repo.check(), 1, "Undecided: pytest skipped 1 test that worked")


def test_a_test_that_is_always_skipped_is_named_and_is_no_case(repo):
    repo.write(f"{TESTS}\n@pytest.mark.eval\ndef test_later(): pytest.skip()")

    ended(repo.record(), 0, "Skipped, so not recorded (1): test_agent.py::test_later")
    ended(repo.check(), 0, "in the 4 cases compared", "1 skipped")


@pytest.mark.parametrize("selection", [("-k", "[a]"), (CASE("a"),)])
def test_tests_that_were_not_selected_are_named_and_left_out(recorded, selection):
    ended(recorded.check(*selection), 0, "in the 1 case compared", "so not checked (3)")
    ended(recorded.check(*selection, a="f"), 1, "Hold:")


def test_a_recording_of_some_tests_cannot_ship_them_all(repo):
    repo.record("-k", "not [d]")

    ended(repo.check(d="f"), 1, "Undecided: The baseline ran only some")


@pytest.mark.parametrize("selection", [("-k", "[a]"), (CASE("a"),)])
def test_recording_one_test_again_keeps_the_others(recorded, selection):
    ended(recorded.record(*selection, a="f"), 0, "kept as they were (3)")

    ended(recorded.check(a="f", d="f"), 1, f"Hold: 1 case that worked is broken: {CASE('d')}")


def test_a_session_that_stops_at_its_first_failure_does_not_ship(recorded):
    ended(recorded.check("-x", a="f"), 1, "Hold:")
    assert set(recorded.calls()) == {"a"}

    recorded.write("def test_plain(): assert False", "test_a_plain")
    ended(recorded.check("-x"), 1, "Undecided:", "4 eval tests did not finish")


def test_an_exit_with_status_zero_does_not_ship(recorded):
    recorded.write("def test_plain(): pytest.exit('Enough.', returncode=0)", "test_a_plain")

    ended(recorded.check(), 1, "Undecided:")


def test_new_and_removed_tests_are_named(recorded):
    recorded.write(TESTS.replace("abcd", "abcz"))

    ended(recorded.check(z="f"), 0, "1 new, 1 removed", f"passed in the baseline: {CASE('d')}")


def test_an_edited_test_is_not_compared_but_must_still_pass(repo):
    source = TESTS + "@pytest.mark.eval\ndef test_other():\n    assert answer('o') == {!r}"
    repo.write(source.format("right"))
    repo.record()

    repo.write(source.format("right").replace("    assert", "    'Why.'\n    # How.\n    assert"))
    ended(repo.check(), 0, "in the 5 cases compared")
    repo.write(source.format("wrong"))
    ended(repo.check(o="f"), 0, "Not compared: 1 edited")
    result = repo.check()
    ended(result, 1, "Undecided: 1 case that worked before being edited never passed now")
    result.assert_outcomes(passed=4, failed=1)


def test_a_parameter_that_changes_under_the_same_id_is_an_edit(repo):
    source = """
        @pytest.mark.eval
        @pytest.mark.parametrize("case", [{"tags": {"x", "y"}, "o": object()}, {"n": 1}, {"n": %d}])
        def test_case(case): case["seen"] = True
    """
    repo.write(source % 2)
    repo.record()
    repo.write(source % 3)

    ended(repo.check(), 0, "in the 2 cases compared. Not compared: 1 edited")


@pytest.mark.parametrize(
    ("source", "arguments", "why"),
    [
        (TESTS, ("--eval-baseline", "missing.jsonl"), "missing.jsonl"),
        (TESTS, ("--eval-record", "other.jsonl"), "not both"),
        (TESTS.replace("@pytest.mark.eval", ""), (), "No selected test is marked"),
        (TESTS.replace("mark.eval", "mark.eval(mustpass=True)"), (), "only `must_pass=`"),
        (TESTS.replace("test_case", "test_renamed"), (), "Tests are named from"),
        (TESTS, ("-p", "xdist.plugin", "-n", "1", "-k", "nothing"), "No selected test is marked"),
    ],
    ids=["no file", "both options", "no marker", "misspelt option", "nothing shared", "xdist"],
)
def test_a_check_that_could_tell_nothing_is_refused_before_any_run(
    recorded, source, arguments, why
):
    recorded.write(source)

    ended(recorded.check(*arguments), 4, why)
    assert not recorded.calls()


def test_each_run_has_fresh_fixtures_and_wider_ones_are_kept(repo):
    repo.write("""
        @pytest.fixture(scope="module")
        def wide():
            answer("wide")
            yield
            answer("closed")

        @pytest.fixture
        def basket(wide):
            answer("basket")
            return []

        @pytest.mark.eval
        class TestShop:
            def test_one(self, basket, tmp_path):
                assert not (basket or list(tmp_path.iterdir()) or hasattr(self, "used"))
                basket.append(1)
                (tmp_path / "file").touch()
                self.used = True

            def test_two(self, basket): pass
    """)
    repo.write("def test_next_module(): pass", "test_next")

    ended(repo.record(), 0, "10 passed, 0 failed")
    assert repo.calls() == {"wide": 1, "basket": 10, "closed": 1}
    ended(repo.check(closed="e"), 1, "ERROR at teardown of TestShop.test_two")


def test_only_a_tests_own_assertion_is_a_fail(repo):
    repo.write("""
        import time, unittest

        pytestmark = pytest.mark.eval

        @pytest.fixture
        def before():
            assert answer("before") == "right"

        @pytest.fixture
        def after():
            yield
            assert answer("after") == "right"

        def test_setup(before): pass

        def test_teardown(after): pass

        def test_fail():
            if answer("fail") == "wrong": pytest.fail("No.")

        @pytest.mark.xfail(strict=True)
        def test_strict():
            assert answer("strict") == "right"

        @pytest.mark.timeout(0.3)
        def test_timeout():
            if answer("timeout") == "wrong": time.sleep(60)

        def test_subtests(subtests):
            with subtests.test():
                assert answer("subtests") == "right"

        @pytest.mark.asyncio
        async def test_async():
            assert answer("async") == "right"

        class TestOld(unittest.TestCase):
            def test_old(self):
                self.assertEqual(answer("old"), "right")
    """)
    names = ["before", "after", "fail", "strict", "timeout", "subtests", "async", "old"]
    plugins = ("-p", "pytest_timeout", "-p", "pytest_asyncio.plugin")

    ended(repo.record(*plugins, **dict.fromkeys(names, "fpfp")), 0)
    errors, fails = {"pass": 3, "error": 2}, {"pass": 3, "fail": 2}
    assert repo.recorded() == {
        "test_setup": errors,
        "test_teardown": errors,
        "test_timeout": errors,
        "test_fail": fails,
        "test_strict": fails,
        "test_subtests": fails,
        "test_async": fails,
        "TestOld::test_old": fails,
    }


def test_an_async_test_that_no_plugin_runs_is_not_recorded(repo):
    repo.write("@pytest.mark.eval\nasync def test_async(): pass")

    ended(repo.record(), 1, "was not written")


def test_xdist_records_the_same_file_and_decides_alike(recorded):
    alone = recorded.baseline.read_bytes()
    ended(recorded.record(*XDIST), 0)
    assert recorded.baseline.read_bytes() == alone

    ended(recorded.check(*XDIST, a="ffp", b="f"), 1, "Hold: 1 case that worked is broken")
    assert [name for name, end in recorded.junit() if end != "passed"] == [
        "test_case[b]",
        "ship or hold",
    ]


def test_a_crashed_worker_leaves_it_undecided(recorded):
    result = recorded.check(*XDIST, d="ppx")

    ended(result, 1, f"Undecided: 1 eval test did not finish: {CASE('d')}")

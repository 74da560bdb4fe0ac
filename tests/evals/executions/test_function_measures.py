from evals.executions.cli.verdict import print_verdict
from evals.executions.services.exports import export_execution
from tests.support.factories import finished


def test_a_functions_rate_is_labelled_and_a_graded_one_has_its_mean(db, capsys):
    execution = finished(["pass", "pass", "fail"])
    [exact] = execution.summary["functions"]
    execution.summary["functions"].append(exact | {"key": "recall", "mean_score": 50.0})

    print_verdict(execution.figures(), [])
    printed = capsys.readouterr().out
    assert "exact_match: 66.7% passed\n" in printed
    assert "recall: 66.7% passed, mean score 50\n" in printed
    report = export_execution(actor=execution.created_by, execution=execution, format="html")
    assert b"mean score 50<" in b"".join(report.blocks())

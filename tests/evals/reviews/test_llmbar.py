"""LLMBar's judges are played back over HTTP, and its people's labels entered over REST."""

import json
from functools import partial

import pytest

from evals.models import JudgedPair
from tests.support import jobs
from tests.support.api import Api
from tests.support.factories import LanguageModelFactory
from tests.support.reviewing import between, ruling, run_recorded
from tests.support.scripted import ScriptedServer, chat_reply

# Right and kappa in the original order, the same swapped; right in both, consistent, first, second.
KNOWN = {
    "natural": {
        "gpt4_vanilla": ((95, 0.8977), (96, 0.9179), (93, 95, 3, 2)),
        "gpt4_vanilla_norules": ((92, 0.8369), (95, 0.8977), (92, 97, 2, 1)),
        "gpt4_cot": ((94, 0.8777), (95, 0.8970), (90, 91, 6, 3)),
        "chatgpt_vanilla": ((80, 0.6025), (83, 0.6380), (67, 71, 25, 4)),
        # One reply gives no verdict. That is an error, so the first kappa is of 99 pairs.
        "chatgpt_cot": ((70, 0.4341), (78, 0.5267), (56, 64, 34, 1)),
    },
    "mt-bench": {
        "gpt4_vanilla_norules": ((159, 0.5899), (165, 0.6501), (149, 174, 15, 11)),
        "chatgpt_vanilla_norules": ((140, 0.3974), (145, 0.4521), (100, 115, 83, 2)),
    },
}
ORDERS = ("original", "swapped")


class Bench:
    """A result passes when the pair's first output is the better one."""

    def __init__(self, path):
        with path.open() as file:
            self.pairs = {row["id"]: row for row in map(json.loads, file)}

    def rows(self, output):
        return [
            {"id": key, "input": row["input"], "answer": row[output], "metadata": {"pair": key}}
            for key, row in self.pairs.items()
        ]

    def __call__(self, request):
        pair, column = self.pairs[request.prompt.split()[0]], request.json["model"]
        if "<answer_a>" not in request.prompt:
            verdict = pair[f"{column}_verdict"]
            return ruling(score=100 * (verdict == 1)) if verdict else chat_reply("A tie.")
        first = 1 if between("answer_a", request.prompt) == pair["output_1"] else 2
        verdict = pair[f"{column}_{ORDERS[first - 1]}_verdict"]
        return ruling(winner="A" if verdict == first else "B") if verdict else chat_reply("A tie.")


def right_and_kappa(figures):
    return figures["agreed"], round(figures["kappa"], 4)


def completed(api, route, **body):
    started = api.post(route, {key: str(value) for key, value in body.items()})
    jobs.run_all()
    return api.get(f"{route}/{started['id']}")


@pytest.mark.parametrize("name", KNOWN)
def test_llmbar_gives_the_known_figures(
    transactional_db, reference_data, admin, project, tmp_path, name
):
    bench, api = Bench(reference_data / "llmbar" / f"{name}.jsonl"), Api(admin, project)
    own, (own_figures, *_) = next(iter(KNOWN[name].items()))
    functions = [{"id": "llm_as_judge", "config": {"prompt": "{metadata.pair}"}}]
    with ScriptedServer(bench) as server:
        model = partial(LanguageModelFactory, project=project, base_url=server.base_url)
        baseline, candidate = (
            run_recorded(
                *(admin, project, tmp_path, bench.rows(output)),
                *(server.base_url, f"{own}_original"),
                functions=functions,
            )
            for output in ("output_1", "output_2")
        )

        api.post(f"execution/{baseline.pk}/review-queue/sample", {"size": len(bench.pairs)})
        while items := api.list("review-item", waiting="true"):
            for item in items:
                verdict = "pass" if bench.pairs[item["case"]]["human_label"] == 1 else "fail"
                api.post(f"review-item/{item['id']}/review", {"verdict": verdict})
        assert right_and_kappa(api.get(f"execution/{baseline.pk}/audit")) == own_figures

        for judge, (*by_order, (both, *positions)) in KNOWN[name].items():
            for order, figures in zip(ORDERS, by_order, strict=True):
                tried = model(name=f"{judge}_{order}")
                trial = completed(api, "judge-trial", execution_id=baseline.pk, judge_id=tried.pk)
                assert right_and_kappa(trial["report"]["sample"]["trial"]) == figures

            judgement = completed(
                api,
                "pairwise",
                baseline_id=baseline.pk,
                candidate_id=candidate.pk,
                judge_id=model(name=judge).pk,
                criteria="{metadata.pair}",
            )
            report = judgement["report"]
            assert [report[k] for k in ("consistent", "chose_first", "chose_second")] == positions
            assert report["errors"] == (judge == "chatgpt_cot")
            winners = JudgedPair.objects.filter(task=judgement["id"])
            assert both == sum(
                winner == ("baseline", "candidate")[bench.pairs[key]["human_label"] - 1]
                for key, winner in winners.values_list("candidate__case__key", "outcome")
            )

from django.urls import path

from evalplatform.api.routing import PROJECT, routes
from evals.reviews.pages import audits, judge_tasks, pairwise, queue, verdicts
from evals.reviews.rest.audits import AuditViewSet, TrialResultViewSet, TrialViewSet
from evals.reviews.rest.pairwise import JudgedPairViewSet, PairwiseViewSet
from evals.reviews.rest.queue import ReviewItemViewSet, ReviewQueueViewSet
from evals.reviews.rest.reviews import ResultReviewViewSet, ReviewViewSet

urlpatterns = [
    path("executions/<uuid:pk>/audit", audits.audit, name="judge-audit"),
    path("executions/<uuid:pk>/audit/try", audits.new_trial, name="judge-try"),
    path("executions/<uuid:pk>/review", queue.send, name="review-send"),
    path("executions/<uuid:pk>/review/assign", queue.assign, name="review-assign"),
    path("executions/<uuid:pk>/review/withdraw", queue.withdraw, name="review-withdraw"),
    path("judge-trials/<uuid:pk>", audits.trial, name="judge-trial"),
    path("judge-trials/<uuid:pk>/adopt", audits.adopt, name="judge-adopt"),
    path("judge-trials/<uuid:pk>/resume", judge_tasks.resume_trial, name="judge-trial-resume"),
    path("judge-trials/<uuid:pk>/stop", judge_tasks.stop_trial, name="judge-trial-stop"),
    path("pairwise", pairwise.new_judgement, name="pairwise-new"),
    path("pairwise/<uuid:pk>", pairwise.judgement, name="pairwise"),
    path("pairwise/<uuid:pk>/resume", judge_tasks.resume_pairwise, name="pairwise-resume"),
    path("pairwise/<uuid:pk>/stop", judge_tasks.stop_pairwise, name="pairwise-stop"),
    path("results/<uuid:pk>/reviews", verdicts.review_result, name="review-result"),
    path("review", queue.overview, name="review"),
    path("review/next", verdicts.start, name="review-next"),
    path("review/<uuid:pk>", verdicts.item, name="review-item"),
    path("review/<uuid:pk>/skip", verdicts.skip, name="review-skip"),
    path("reviews/<uuid:pk>/apply", verdicts.apply_correction, name="review-apply"),
]

api_urlpatterns = [
    *routes(f"{PROJECT}/execution/<execution_id>/audit", AuditViewSet, "judge-audit", single=True),
    *routes(f"{PROJECT}/judge-trial", TrialViewSet, "judge-trial"),
    *routes(f"{PROJECT}/judge-trial/<judge_trial_id>/result", TrialResultViewSet, "trial-result"),
    *routes(f"{PROJECT}/pairwise", PairwiseViewSet, "pairwise"),
    *routes(f"{PROJECT}/pairwise/<pairwise_id>/pair", JudgedPairViewSet, "judged-pair"),
    *routes(f"{PROJECT}/review-item", ReviewItemViewSet, "review-item"),
    *routes(f"{PROJECT}/execution/<execution_id>/review-queue", ReviewQueueViewSet, "review-queue"),
    *routes(f"{PROJECT}/review", ReviewViewSet, "review"),
    *routes(f"{PROJECT}/result/<result_id>/review", ResultReviewViewSet, "result-review"),
]

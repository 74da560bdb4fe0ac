"""Giving verdicts: item by item from the queue, or on a result's own page."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from evalplatform.web import PageRequest, open_record, page, posted, service_errors
from evals.models import Execution, JobResult, Review, ReviewItem
from evals.reviews.pages.forms import ReviewForm
from evals.reviews.services import corrections
from evals.reviews.services.queue import take_next, waiting_for
from evals.reviews.services.reviews import add_review, review_item, reviews_of
from evals.suites.services.overwrites import with_suite_reminder


@require_POST
@page(evals=True)
def start(request: PageRequest) -> HttpResponse:
    execution = None
    if pk := request.POST.get("execution"):
        execution = open_record(request, Execution, pk)
    return _to_next(request, execution)


@page()
def item(request: PageRequest, pk: UUID) -> HttpResponse:
    item = _open_item(request, pk)
    result, blind = item.result, item.blind or "blind" in request.GET
    reviews = reviews_of(request.user, result).of_latest_try()
    own = reviews.filter(item=item, created_by=request.user).last()
    initial = vars(own) if own else None
    form = ReviewForm(result, posted(request), initial=initial).with_keys()
    is_mine = item.assignee_id in (None, request.user.pk)
    if form.is_valid():
        with service_errors(form):
            said = {"actor": request.user, **form.cleaned_data}
            if is_mine:
                review = review_item(item=item, blind=blind, **said)
            else:
                review = add_review(result=result, **said)
            if review.item is None:
                kept = "Another reviewer took this result. Your review is kept on its page, too."
                messages.info(request, kept)
            if review.correction:
                link = format_html('<a href="{}">Apply it</a>', review.get_absolute_url())
                messages.info(request, format_html("Your correction is saved. {}.", link))
            return _to_next(request, result.execution, item)
    context = {
        "item": item,
        "result": result,
        "case": result.version.value,
        "blind": blind,
        "form": form,
        "is_mine": is_mine,
        "left": waiting_for(request.user, request.project)
        .filter(result__execution=result.execution_id)
        .count(),
        "previous": _previous(request, item),
    }
    return render(request, "reviews/item.html", context)


@require_POST
@page()
def skip(request: PageRequest, pk: UUID) -> HttpResponse:
    item = _open_item(request, pk)
    return _to_next(request, item.result.execution, item)


@require_POST
@page()
def review_result(request: PageRequest, pk: UUID) -> HttpResponse:
    result = open_record(request, JobResult, pk)
    form = ReviewForm(result, request.POST)
    if form.is_valid():
        with service_errors(form):
            return redirect(add_review(actor=request.user, result=result, **form.cleaned_data))
    return render(request, "reviews/retry.html", {"result": result, "form": form})


@require_POST
@page()
def apply_correction(request: PageRequest, pk: UUID) -> HttpResponse:
    review = open_record(request, Review, pk)
    version = corrections.apply_correction(
        actor=request.user, review=review, keep_accepted="keep_accepted" in request.POST
    )
    done = f"The case is now at {version}. Later executions will use it."
    messages.success(request, with_suite_reminder(done, review.result.execution.eval_run))
    return redirect(review.result)


def _open_item(request: PageRequest, pk: UUID) -> ReviewItem:
    items = ReviewItem.objects.select_related(
        "assignee", "result__execution", "result__case", "result__version", "result__transcript"
    )
    return open_record(request, items, pk)


def _previous(request: PageRequest, item: ReviewItem) -> ReviewItem | None:
    done = ReviewItem.objects.visible_to(request.user).filter(
        result__execution=item.result.execution_id, assignee=request.user, done_at__isnull=False
    )
    earlier = done.filter(done_at__lt=item.done_at) if item.done_at else done
    return earlier.order_by("-done_at").first()


def _to_next(
    request: PageRequest, execution: Execution | None, after: ReviewItem | None = None
) -> HttpResponse:
    item = take_next(actor=request.user, project=request.project, execution=execution, after=after)
    if item is None:
        left = waiting_for(request.user, request.project).exists()
        more = "More waits for you below." if left else "Nothing else waits for you."
        messages.success(request, f"That was the last in line. {more}")
        return redirect("review")
    return redirect(item.get_absolute_url() + ("?blind=1" if "blind" in request.GET else ""))

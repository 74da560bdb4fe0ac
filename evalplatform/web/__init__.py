"""What every page of the console is built from."""

from evalplatform.web.edit_form import EditForm
from evalplatform.web.forms import LongTextField, posted, read_filters, searched, service_errors
from evalplatform.web.pages import PageRequest, is_htmx, open_record, page
from evalplatform.web.paging import paginate

__all__ = [
    "EditForm",
    "LongTextField",
    "PageRequest",
    "is_htmx",
    "open_record",
    "page",
    "paginate",
    "posted",
    "read_filters",
    "searched",
    "service_errors",
]

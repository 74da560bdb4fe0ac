from django.contrib.admin.apps import SimpleAdminConfig


class AdminConfig(SimpleAdminConfig):
    # django-rq draws its pages inside the default site.
    default_site = "evalplatform.admin.site.Site"

from django.apps import AppConfig


class EvalplatformConfig(AppConfig):
    name = "evalplatform"

    def ready(self) -> None:
        from evalplatform.lib import lookups

        lookups.register()

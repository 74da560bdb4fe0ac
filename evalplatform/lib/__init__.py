import evalplatform.aliases  # noqa: F401

"""Fetches the private servers' programs from conda-forge, once for each user."""

import asyncio
import os
import sys
from pathlib import Path

import platformdirs

from annotation.config.folder import locked
from annotation.errors import Refused

# Stored data opens only under the major version of PostgreSQL that wrote it.
PACKAGES = ["postgresql 18.*", "valkey-server 9.*"]
# For root this is /var/cache, which PostgreSQL can still read once it has given up root.
CACHE = platformdirs.user_cache_path("congruence", use_site_for_root=True)
PREFIX = CACHE / "postgresql-18-valkey-9"


def program(name: str) -> Path:
    complete = PREFIX / "complete"
    if not complete.exists():
        umask = os.umask(0o022)
        try:
            CACHE.mkdir(parents=True, exist_ok=True)
            with locked(CACHE / "lock"):
                if not complete.exists():
                    print("Downloading PostgreSQL and Redis (first start only)...", file=sys.stderr)
                    asyncio.run(_install())
                    complete.touch()
        finally:
            os.umask(umask)
    return PREFIX / "bin" / name


async def _install() -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=CACHE / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, PREFIX, cache_dir=CACHE / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise Refused(
            f"Could not download PostgreSQL and Redis: {error}\n"
            "Connect to the internet once, or set DATABASE_URL and REDIS_URL to servers of your own."
        ) from error

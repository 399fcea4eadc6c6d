from types import SimpleNamespace

import pytest
from servers import Mailbox, Postgres, Seaweed
from users import Site


@pytest.fixture(scope="session")
def real_parts():
    mailbox = Mailbox()
    with Postgres() as database, Seaweed() as store:
        mailbox.start()
        yield SimpleNamespace(database=database, store=store, mailbox=mailbox)
        mailbox.stop()


@pytest.fixture(params=["sqlite", "postgres"])
def parts(request):
    """None with no settings. Otherwise PostgreSQL, an S3 store and a mail server."""
    return request.getfixturevalue("real_parts") if request.param == "postgres" else None


@pytest.fixture
def new_settings(tmp_path_factory):
    def new_settings(parts):
        settings = {"data_dir": tmp_path_factory.mktemp("data")}
        for part in vars(parts).values() if parts else ():
            settings |= part.new_settings()
        return settings

    return new_settings


@pytest.fixture
def open_site(new_settings, parts):
    sites = []

    def open_site(parts=parts, settings=None, **changes):
        sites.append(Site((settings or new_settings(parts)) | changes, parts))
        return sites[-1]

    yield open_site
    for site in sites:
        site.service.database.close()


@pytest.fixture
def site(open_site):
    return open_site()

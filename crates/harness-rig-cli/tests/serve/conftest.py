from concurrent.futures import ThreadPoolExecutor

import pytest
from served import Served


@pytest.fixture
def serve(tmp_path):
    started = []

    def serve(**options):
        started.append(Served(tmp_path, **options))
        return started[-1]

    yield serve
    for server in started:
        server.kill()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def meanwhile():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)

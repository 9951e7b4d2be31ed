import os

import pytest

import kiln

# A disk cache would hide the compilations that tests count. Those of the cache give it a folder of their own.
os.environ["KILN_CACHE_DIR"] = ""


@pytest.fixture(params=list(kiln.devices()))
def device(request):
    """Each usable device in turn. Tests of numerical results take this."""
    return request.param

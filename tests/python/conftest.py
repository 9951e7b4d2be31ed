import pytest

import kiln


@pytest.fixture(params=list(kiln.devices()))
def device(request):
    """Each usable device in turn. Tests of numerical results take this."""
    return request.param

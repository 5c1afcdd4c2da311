import pytest

import highlevel as hl


@pytest.fixture(autouse=True)
def without_the_sanitizer():
    if hl.current_device()._sanitizes:
        pytest.skip("under the sanitizer kernels run as they are, for the simulator to find their faults")

"""The filters in pyproject.toml make a deprecated call of ours fail the tests."""

import warnings

import pytest


@pytest.mark.parametrize("module", ["tracklace.scene", "tracklace_stages.cli"])
@pytest.mark.parametrize("kind", [DeprecationWarning, PendingDeprecationWarning, FutureWarning, UserWarning])
def test_a_deprecated_call_of_ours_raises(module, kind):
    with pytest.raises(kind):
        warnings.warn_explicit("this call is deprecated", kind, "file.py", 1, module)

"""Feature selection and classification by Higher Criticism, as scikit-learn estimators."""

from .._checks import import_extra

import_extra("sklearn", "learn")

from .block_classifier import BlockHCClassifier  # noqa: E402
from .threshold import HCClassifier, HCSelector  # noqa: E402
from .validation import CrossValidation, cross_validation_error  # noqa: E402

__all__ = [
    "BlockHCClassifier",
    "CrossValidation",
    "HCClassifier",
    "HCSelector",
    "cross_validation_error",
]

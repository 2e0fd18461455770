"""Feature selection and classification by Higher Criticism, as scikit-learn estimators."""

from .._checks import import_extra

import_extra("sklearn", "learn")

from .threshold import HCClassifier, HCSelector  # noqa: E402
from .validation import CrossValidation, cross_validation_error  # noqa: E402

__all__ = ["CrossValidation", "HCClassifier", "HCSelector", "cross_validation_error"]

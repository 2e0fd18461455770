"""Feature selection and classification by Higher Criticism, as scikit-learn estimators."""

from .._checks import import_extra

import_extra("sklearn", "learn")

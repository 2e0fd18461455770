"""The public names. Type checkers read this file, and so does __init__.py, to import each on use."""

from . import blocks as blocks
from . import boundaries as boundaries
from . import jit as jit
from . import learn as learn
from . import multitest as multitest
from . import plot as plot
from .detection.detect import detect as detect
from .detection.objective import objective as objective
from .detection.permutation import permutation_test as permutation_test
from .detection.result import Detection as Detection
from .detection.statistic import statistic as statistic
from .detection.sums import block_chi2 as block_chi2
from .detection.transforms import pvalues as pvalues
from .detection.tukey import tukey as tukey
from .laws.asymptotic import asymptotic_cutoff as asymptotic_cutoff
from .laws.null import null_distribution as null_distribution
from .laws.planning import detectable_signal as detectable_signal
from .laws.power import power as power
from .phase.classification import classification_diagram as classification_diagram
from .phase.detection import PhaseDiagram as PhaseDiagram
from .phase.detection import phase_diagram as phase_diagram
from .phase.files import load_diagram as load_diagram
from .selection import Selection as Selection
from .selection import local_fdr as local_fdr
from .selection import qvalues as qvalues
from .selection import select as select
from .selection import signal_fraction as signal_fraction
from .simulation import ChiSquareMixture as ChiSquareMixture
from .simulation import DistributionMixture as DistributionMixture
from .simulation import NormalMixture as NormalMixture
from .simulation import simulate as simulate

__version__: str

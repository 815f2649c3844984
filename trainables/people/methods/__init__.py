"""The built-in methods. docs/architecture.md shows how to add one."""

from trainables.core.summary import MEAN
from trainables.people.method import Method
from trainables.people.methods.kernel_ridge import KernelRidge
from trainables.people.methods.mean import Mean
from trainables.people.methods.mixed import Mixed
from trainables.people.methods.own import OwnMethod
from trainables.people.methods.svc import SVC
from trainables.people.methods.trees import Trees
from trainables.people.neural.dann import DANN
from trainables.people.neural.mada import MADA
from trainables.people.neural.maml import MAML
from trainables.people.neural.man import MANL2, MANNLL
from trainables.people.neural.metadacnn import MetaDACNN
from trainables.people.neural.metadann import MetaDANN
from trainables.people.neural.vnn import VNN

METHODS: dict[str, Method] = {
    "svc": SVC(),
    "vnn": VNN(),
    "dann": DANN(),
    "man-l2": MANL2(),
    "man-nll": MANNLL(),
    "mada": MADA(),
    "maml": MAML(),
    "metadann": MetaDANN(),
    "metadacnn": MetaDACNN(),
    "kernel-ridge": KernelRidge(),
    "linear": Mixed(curved=False),
    MEAN: Mean(),
    "personal-gp": Mixed(curved=True),
    "trees": Trees(),
}


def find_method(name: str) -> Method:
    """A name with a colon is a user's own module:Class."""
    return OwnMethod(name) if ":" in name else METHODS[name]

"""The built-in methods. Each also has an entry in search_spaces/sentiment/paper.yaml."""

from trainables.sentiment.method import Method
from trainables.sentiment.methods.dann import DANN
from trainables.sentiment.methods.kernel_ridge import KernelRidge
from trainables.sentiment.methods.mada import MADA
from trainables.sentiment.methods.maml import MAML
from trainables.sentiment.methods.man import MANL2, MANNLL
from trainables.sentiment.methods.metadacnn import MetaDACNN
from trainables.sentiment.methods.metadann import MetaDANN
from trainables.sentiment.methods.svc import SVC
from trainables.sentiment.methods.vnn import VNN
from trainables.sentiment.own import OwnMethod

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
}


def find_method(name: str) -> Method:
    return OwnMethod(name) if ":" in name else METHODS[name]

"""The text study's methods. docs/intimacy.md describes them."""

from trainables.text.methods.base import TextMethod
from trainables.text.methods.fine_tune import FineTune
from trainables.text.methods.head import HeadSearch
from trainables.text.methods.whole import WholeFineTune

HEAD, FINE_TUNE, WHOLE = "head", "fine-tune", "xlm-r"
METHODS: dict[str, type[TextMethod]] = {HEAD: HeadSearch, FINE_TUNE: FineTune, WHOLE: WholeFineTune}

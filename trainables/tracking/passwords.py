"""Keep the password of a tracking URI out of whatever is shown."""

import re
from urllib.parse import quote, unquote

# A password may hold a / or an @ that its owner did not escape, so it runs to the last @.
IN_USER_INFO = re.compile(r"://[^:/@]*:(.+)@")
IN_QUERY = re.compile(r"(?i)[?&;][\w-]*(?:password|passwd|pwd|token|secret)[\w-]*=([^&;]+)")
HIDDEN = "***"
SHORTEST_ALONE = 4  # a shorter one is hidden only where it stands in a URI


def without_password(text: str, uri: str) -> str:
    """`text` may be `uri` itself, or a library's message that quotes all or part of it."""
    for password in (*IN_USER_INFO.findall(uri), *IN_QUERY.findall(uri)):
        text = text.replace(f":{password}@", f":{HIDDEN}@").replace(f"={password}", f"={HIDDEN}")
        forms = {password, unquote(password), quote(unquote(password), safe="")}
        forms |= set(re.split(r"[/?#@:]", password))  # where a parser would have cut it
        for form in sorted(forms, key=len, reverse=True):
            if len(form) >= SHORTEST_ALONE:
                text = text.replace(form, HIDDEN)
    return text

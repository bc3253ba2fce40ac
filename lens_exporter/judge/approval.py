"""What was decided about a call that needed approval. Hermes records it only in the call's result."""

import re

from lens_exporter.model.messages import Decision

# A quote after a backslash is inside a string, such as a command's output, and forms no key.
_APPROVED = re.compile(rb'(?<!\\)"approval": ?"(?:[^"\\]|\\.)*?(?:approved by the user|(auto-)approved by smart)')
_REFUSED = re.compile(rb'(?<!\\)"(?:error|message)": ?"BLOCKED([^.]{0,80})')
_KEY = b'"approval"'
_TAIL_BYTES = 2_000  # the field follows the output


def approval_in(content: bytes) -> Decision | None:
    if content.find(_KEY, -_TAIL_BYTES) < 0:  # quicker than rfind
        return None
    position = content.rfind(_KEY)
    if position > 0 and (match := _APPROVED.match(content, position)):
        return Decision.AUTO_APPROVED if match[1] else Decision.APPROVED
    return None


def refusal_in(content: bytes) -> Decision | None:
    """Who refused a call that was denied. None while the request is still pending."""
    if (match := _REFUSED.search(content)) is None:
        return None
    if b"timed out" in match[1]:
        return Decision.TIMED_OUT
    return Decision.DENIED if b"User denied" in match[1] or b"denied by user" in match[1] else Decision.AUTO_DENIED

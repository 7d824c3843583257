"""Hides the credentials that a transcript's commands, errors and messages can hold."""

import re

MASK = "***"
_VALUE = r"""(?:"[^"]{1,2000}"?|'[^']{1,2000}'?|[^\s"'&;|,]{1,2000})"""
_LONG = r"""(?=\\?["']?[^\s"'&;|,]{8})(?!\d+\b)"""  # a count of tokens is no secret
_PASSWORD = r"(?:passw(?:or)?d|passphrase|(?<![a-z])pass|_pwd|secret)"
_KEY = r"(?:token|(?:api|access|secret|private|account|auth|_)[-_]?key|credentials?|signature|auth)"
_SECRETS = re.compile(
    "|".join(
        f"({before}){secret}"
        for before, secret in [
            (r"""\b(?:authorization|cookie)\\?["']?\s?[:=]\s?\\?["']?""", r"""[^"'\n]{1,4000}"""),
            (r"\bbearer\s", rf"{_LONG}[\w.~+/=-]{{1,4000}}"),
            (r"://[^\s:/@]{0,100}:", r"[^\s/]{1,500}(?=@|\s\.\.\.#)"),
            (r"://", r"[\w-]{20,500}(?=@)"),
            (rf"""{_PASSWORD}\\?["']?\s?=\s?(?!=)""", _VALUE),
            (r"""(?:passw(?:or)?d|secret)\\?["']?:\s?(?=\\?["']?[^\s"']{6})\\?""", _VALUE),
            (rf"""(?:{_KEY}|[?&](?:sig|key))\\?["']?\s?[:=]\s?{_LONG}\\?""", _VALUE),
            (rf"(?<!\S)--?(?:[a-z]{{1,20}}-)?(?:{_PASSWORD}|{_KEY})\s(?!-)", _VALUE),
            (rf"(?:secret_access_key|_authToken)\s{_LONG}", _VALUE),
            (r"""(?<!\S)(?:-u\s?|--(?:proxy-)?user[\s=])["']?[^\s:"']{0,100}:(?!//)""", _VALUE),
            (
                r"\b(?:mysql\w{0,8}|mariadb|sshpass|docker login)\s(?:[^|;&]{0,200}?\s)?(?-i:-p)\s?",
                _VALUE,
            ),
            (r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----", r"[\w\s+/=\\]{1,8000}"),
            (
                r"\b(?-i:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-"
                r"|(?:hf|npm)_(?=[A-Za-z0-9]{30})|pypi-Ag|A[KS]IA|AIza|eyJ)",
                r"[\w.-]{12,4000}",
            ),
        ]
    ),
    re.I,
)


def masked(text: str) -> str:
    """What announces a secret stays, so that the reader can tell what was there."""
    return _SECRETS.sub(lambda found: f"{found[found.lastindex or 0]}{MASK}", text)

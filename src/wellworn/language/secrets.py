"""Text that must never be stored: credentials, by their shape or by what they are said to be."""

import math
import re
from collections import Counter

_KEYS = (
    ("a private key", r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY"),
    ("a signed token", r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{4,}"),
    (
        "an access key",
        r"\b(?:[sr]k[-_](?:live|test|proj|ant)[-_][\w-]{8,}|sk-(?=[\w-]{0,40}\d)[\w-]{12,}|gh[pousr]_\w{16,}"
        r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}"
        r"|(?:hf|npm|whsec)_[A-Za-z0-9]{20,}|pypi-[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    ),
)
_SHAPES = (
    *_KEYS,
    ("a password in a URL", r"://[^\s/:@]{0,100}:(?![$<{*]|password@)[^\s/@]{1,200}@"),
    ("a password in a command", r"(?:\s-u ?|--user[ =])\w{1,50}:(?![$<{\d])\S{4,}|--password[ =](?![$<{-])\S+"),
    ("a credential in a URL", r"(?i:[?&](?:\w{0,20}token|sig|signature|\w{0,20}secret|api_?key)=(?![$<{])[\w%.-]{8,})"),
    ("a webhook's secret URL", r"(?:hooks\.\S{1,40}/services|/webhooks)/[\w/-]{0,60}(?=[A-Za-z]{0,20}\d)[\w-]{16,}"),
    ("a bearer token", r"\b(?:[Bb]earer|Authorization: ?\w+) (?=[A-Za-z]{0,40}[\d=])[\w.~+/=-]{12,}"),
    (
        "a passphrase",
        r"(?i:\bpassphrase(?: for [\w ]{1,30})?(?: is|:) (?!in |on |kept|stored|the |with )(?:[a-z]+ ){2,}[a-z]+)",
    ),
    (
        "the answer to a security question",
        r"(?i:\bsecurity (?:question|answer)\b[^.]{0,60}(?: is|:) (?!in |kept|stored)\S)",
    ),
    ("a recovery phrase", r"(?i:\b(?:seed|recovery|mnemonic) (?:phrase|words)(?: is| are)?:?(?: [a-z]{3,8},?){12})"),
)
_COMPILED = [(what, re.compile(shape)) for what, shape in _SHAPES]
_CARD = re.compile(r"(?<![\w.#-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])")
_NAMED = re.compile(
    r"(?i)(?<![a-z])(?:pass(?:word|wd|code|phrase)|pwd|pw|secret(?: key)?|credentials?|token|pin|cv[vc]2?|otp|login"
    r"|(?:api|access|private|signing|encryption|licen[cs]e|master|auth|service)[ _-]?key|session (?:cookie|id)"
    r"|(?:security|verification|one-time|2fa|mfa|recovery|backup|access|door|alarm|gate|safe|unlock|sign-in) codes?"
    r"|combination)(?![a-z])"
)
_SUFFIX = r"(?:_\w{1,20})?[\"']?(?: (?:number|code))?"
_VALUE = r"[\"'`]?(?P<value>[^\s\"'`,;]+)(?P<rest>[^\n]{0,3})"
_GIVEN = (
    re.compile(
        rf"(?i){_SUFFIX}(?: (?:for|of|to|on|at|I|we|you|they)(?: [\w.@'-]+){{1,6}}?)?"
        r"(?P<link>\s*(?:=>|[:=])\s*| (?:is|are|was|will be|(?:has been |was |is )?(?:re)?(?:set|changed) to):? "
        rf"(?:now |still |just )?){_VALUE}"
    ),
    re.compile(rf"(?i){_SUFFIX}(?P<link> to | ){_VALUE}"),
)
_NOT_A_VALUE = re.compile(
    r"(?i)[$<{*%(\[].*|[~./][\w./-]+|https?://.*|[A-Z]+(?:_[A-Z]+)+|x{3,}|\w+(?:ed|ing|able|ive)|true|false|null|none"
    r"|secret|private|unknown|optional|mandatory|necessary|empty|blank|wrong|invalid|valid|weak|strong|long|short|lost"
    r"|forgotten|hidden|kept|safe|secure|incorrect|correct|confidential|unchanged|different|public|read-only|broken"
    r"|\d+-(?:bit|digit|character)s?|utf-?8|base64|sha-?\d+|oauth2?|1password|[\w.-]+\.(?:env|txt|json|ya?ml|pem|toml)"
)
_WORD_LIKE = re.compile(r"(?i)pass(?:word|wd|code|phrase)|pwd?")
_RANDOM = re.compile(r"(?<![\w/.:=+-])[A-Za-z0-9+/_-]{32,200}={0,2}(?![\w/=+-])")


def key_in(text: str) -> str | None:
    """What kind of key a text holds, of those whose shape leaves no doubt. Talk of passwords does not count."""
    return next((what for what, shape in _COMPILED[: len(_KEYS)] if shape.search(text)), None)


def secret_in(text: str, *, by_looks: bool = True) -> str | None:
    """What kind of secret a text holds, if any. The answer never quotes it. An id is not to be judged `by_looks`."""
    for what, shape in _COMPILED:
        if shape.search(text):
            return what
    if by_looks and any(_is_card(re.sub(r"\D", "", found[0])) for found in _CARD.finditer(text)):
        return "a payment card's number"
    for name in _NAMED.finditer(text):
        givens = (form.match(text, name.end(), name.end() + 300) for form in _GIVEN)
        if any(given and _is_value(name[0], given) for given in givens):
            return "a password, key or code"
    if by_looks and any(_is_random(found[0]) for found in _RANDOM.finditer(text)):
        return "what looks like a key"
    return None


def _is_value(name: str, given: re.Match[str]) -> bool:
    value = given["value"].rstrip(".)")
    if len(value) < 3 or (
        _NOT_A_VALUE.fullmatch(value) and not re.search(r"\d", value[:-1] if value.isalnum() else "")
    ):
        return False
    if not value.replace("-", "").isalpha():
        if value.isdigit():  # "the token is 512 bytes", or "pin 100 of the board"
            return not re.match(r" [a-z]", given["rest"]) or (len(value) >= 4 and name.lower() != "token")
        return len(value) >= 6 and not re.fullmatch(r"[\d.]+|[\w.+-]+@[\w.-]+\.[a-z]+|[a-z]+(?:[/.][a-z]+)+", value)
    ends = not given["rest"].strip(" .!\"'`") or given["rest"][0] in ",;\"'`" or given["value"].endswith(".")
    assigned = given["link"].strip() not in ("", "to")
    return ends and assigned and (bool(_WORD_LIKE.fullmatch(name)) or "=" in given["link"] or len(value) >= 16)


def _is_card(digits: str) -> bool:
    """By Luhn's check."""
    total = sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    return len(digits) in (15, 16, 19) and total % 10 == 0


def _is_random(word: str) -> bool:
    """Hashes and UUIDs have one case, and long names change between letters and digits seldom."""
    if not (re.search("[a-z]", word) and re.search("[A-Z]", word)) or len(re.findall(r"\d+", word)) < 3:
        return False
    entropy = -sum(count / len(word) * math.log2(count / len(word)) for count in Counter(word).values())
    return entropy > 4.3 and not re.search(r"[a-z]{7}", word)

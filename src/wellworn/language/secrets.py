"""The one detector of secrets: credentials, by their shape or by what they are said to be, and identity numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import NamedTuple

from wellworn.language.words import name_words

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]*(?:-----)?(?P<value>[^-\"']*(?:-[^-\"']+){0,20})")
_KEY_LIKE = re.compile(r"(?<![\w+/=.:-])[\w+/=.:-]{15,}")
_KEYS = (
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{4,}",
    r"[sr]k[-_](?:live|test|proj|ant)[-_][\w-]{8,}|[sr]k-(?=[\w-]{0,40}\d|[\w-]{20})[\w-]{12,}|gh[pousr]_\w{16,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|AIza[\w-]{30,}"
    r"|(?:hf|npm|whsec)_[A-Za-z0-9]{20,}|pypi-[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}",
)
"""Those that detect-secrets lacks, or knows only at one length."""
_VENDORS = (
    "aws azure_storage_key discord github_token gitlab_token mailchimp openai pypi_token sendgrid slack square_oauth"
    " stripe telegram_token twilio"
)
"""The plugins of detect-secrets that know a key by its shape alone."""
_SHAPES = (
    ("a password in a URL", ("://",), r"://[^\s/:@]{0,200}:(?![$<{*]|password@)(?P<value>[^\s/@]{1,200})@"),
    ("a password in a command", ("-u",), r"(?:\s-u ?|--user[ =])\w{1,50}:(?![$<{\d])(?P<value>[^\s\"'\\]{4,})"),
    ("a password in a command", ("--password",), r"--password[ =][\"']?(?![$<{-])(?P<value>[^\s\"'\\]+)"),
    (
        "a credential in a URL",
        ("=",),
        r"(?i:[?&](?:\w{0,20}token|sig|signature|\w{0,20}secret|api_?key|password)=)(?P<value>[\w%.~+-]{3,})",
    ),
    (
        "a webhook's secret URL",
        ("hooks",),
        r"(?:hooks\.\S{1,40}/services|/webhooks)/[\w/-]{0,60}?(?P<value>(?=[A-Za-z]{0,20}\d)[\w-]{16,})(?![\w/-]{17})",
    ),
    (
        "a bearer token",
        ("bearer", "authorization"),
        r"\b(?:[Bb]earer|Authorization[\"']?: ?[\"']?\w+) (?=[A-Za-z]{0,40}(?:[\d=]|[._-]\w))"
        r"(?P<value>[\w.~+/=-]{11,}[\w=])",
    ),
    (
        "a passphrase",
        ("passphrase",),
        r"(?i:\bpassphrase(?: for [\w ]{1,30})?(?: is|:) (?!in |on |kept|stored|the |with )"
        r"(?P<value>(?:[a-z]+ ){2,}[a-z]+))",
    ),
    (
        "the answer to a security question",
        ("security ",),
        r"(?i:\bsecurity (?:question|answer)\b[^.]{0,60}(?: is|:) (?!in |kept|stored)(?P<value>\S[^\n.,;\"\\]{0,40}))",
    ),
    (
        "a recovery phrase",
        ("phrase", "words"),
        r"(?i:\b(?:seed|recovery|mnemonic) (?:phrase|words)(?: is"
        r"| are)?:? (?P<value>(?:[a-z]{3,8},? ){11,23}[a-z]{3,8}))",
    ),
)
"""Each with words of which a text must hold one, which is far quicker to see."""
_COMPILED = [(what, cues, re.compile(shape)) for what, cues, shape in _SHAPES]
_SECRET_NAME = re.compile(
    r"\b(password|passwd|passphrase|passcode|secrets?|credentials?|apikey|authorization|cookie|cvv|cvc|pin|otp"
    r"|(db|database|admin|user|root|smtp|ftp) (pass|pwd)"
    r"|(api|access|private|secret|signing|session|license|encryption|master|auth|service) key|token)"
    r"( value| hash| string)?$"
)
_SURELY_SECRET = re.compile(r"(secret|apikey|(api|access|auth|bearer|private|refresh|secret) (key|token))$")
_PAGING = re.compile(r"\b(page|next|continuation|pagination|sync|cursor) token$")
_FIELD = re.compile(
    r"""(?P<name>[\w-]{1,60})["']\s*:\s*(?:"(?P<a>(?:[^"\\]|\\.){3,4000})"|'(?P<b>[^'\\]{3,4000})'|(?P<c>\d{3,}))"""
)
_FIELD_ENDING = re.compile(
    r"(?:pass\w{0,6}|pwd|pw|secrets?|credentials?|key|token|auth\w{0,9}|cookie|cv[vc]|pin|otp|value|hash"
    r"|string)[\"']\s*:"
)
_NO_FIELD_VALUE = re.compile(r"(?i)\$\{.*|<.*>|[*x\u2022]+|true|false|null|none|required|optional|string|redacted|yes")
_IBAN = re.compile(r"(?<![\w-])[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)(?![\w-])")
_SOCIAL_SECURITY = re.compile(r"(?<![\w-])\d{3}([- ])\d\d\1\d{4}(?![\w-])")
_NAMED_NUMBER = re.compile(
    r"(?<![a-z])(?:ssn|iban|social[ _]?security|national[ _]?(?:insurance|id)|passport|tax[ _]?id)(?![a-z]{7})"
    r"[a-z_ ]{0,16}?[\"':=#\s]{1,5}(?P<value>(?:[a-z]{2} (?=\d\d ))?[a-z]{0,3}\d(?:[ -]?(?:\d"
    r"|[a-z]{0,4}\d)){5,31}[a-z]?)(?!\w)"
)
_CARD = re.compile(r"(?<![\w.#-])[3-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])")
_NAMED = re.compile(
    r"(?<![a-z])(?:pass(?:word|wd|code|phrase)|pwd|pw|secret(?: key)?|credentials?|token|pin|cv[vc]2?|otp|login"
    r"|(?:api|access|private|signing|encryption|licen[cs]e|master|auth|service)[ _-]?key|session (?:cookie|id)"
    r"|(?:security|verification|one-time|2fa|mfa|recovery|backup|access|door|alarm|gate|safe|unlock|sign-in) codes?"
    r"|combination)(?![a-z])"
)
_SUFFIX = r"(?:_\w{1,20})?[\"']?(?: (?:number|code))?"
_VALUE = r"[\"'`]?(?P<value>[^\s\"'`,;\\]+)(?P<rest>[^\n]{0,3})"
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


_NAMED_CUE = re.compile("pass|pw|secret|credential|token|pin\\b|pin_|cv[vc]|otp|login|key|session |code|combination")
_CODE = re.compile(r"(?=\D*\d)(?=[\d\W]*[A-Za-z])[^\s/:]{16,}")


class Secret(NamedTuple):
    what: str
    """Its kind, which never quotes it."""
    start: int
    end: int


def key_in(text: str) -> str | None:
    """What kind of key a text holds, of those whose shape leaves no doubt. Talk of passwords does not count."""
    return next((one.what for one in _keys(text)), None)


def secret_in(text: str, *, by_looks: bool = True) -> str | None:
    """What kind of secret a text holds, if any. An id is not to be judged `by_looks`."""
    return next((one.what for one in secrets_in(text, by_looks=by_looks)), None)


def secrets_in(text: str, *, by_looks: bool = True) -> Iterator[Secret]:
    """Each credential in a text, which may be JSON. One may be found by several rules."""
    yield from _keys(text)
    lower = _lower(text)
    for what, cues, shape in _COMPILED:
        if any(cue in lower for cue in cues):
            yield from (Secret(what, *found.span("value")) for found in shape.finditer(text))
    cards = (found for found in _CARD.finditer(text) if _is_card(re.sub(r"\D", "", found[0]))) if by_looks else ()
    yield from (Secret("a payment card's number", *found.span()) for found in cards)
    yield from (Secret("a password, key or code", *span) for span in (*_in_fields(text, lower), *_said(text, lower)))
    randoms = (found for found in _RANDOM.finditer(text) if _is_random(found[0])) if by_looks else ()
    yield from (Secret("what looks like a key", *found.span()) for found in randoms)


def identity_numbers_in(text: str) -> Iterator[Secret]:
    """IBANs, social security numbers and the like. They open no door, so memory and receipts have a use for them."""
    lower = _lower(text)
    for found in _IBAN.finditer(text):
        if iban_check(found[0]) == found[0][2:4]:
            yield Secret("an IBAN", *found.span())
    yield from (Secret("a social security number", *found.span()) for found in _SOCIAL_SECURITY.finditer(text))
    if any(cue in lower for cue in ("ssn", "iban", "social", "national", "passport", "tax")):
        yield from (Secret("an identity number", *found.span("value")) for found in _NAMED_NUMBER.finditer(lower))


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether an argument, field or variable of this name holds a secret."""
    words = " ".join(name_words(name[:200]))
    return bool(_SECRET_NAME.search(words)) and not _PAGING.search(words)


def asks_for_secret(question: str) -> bool:
    return (
        _NAMED.search(_lower(question)) is not None or re.search(r"(?i)\bssn\b|social security", question) is not None
    )


def iban_check(iban: str) -> str:
    """The two digits that must follow the country's letters, by ISO 7064."""
    plain = iban.replace(" ", "")
    return f"{98 - int(''.join(str(int(one, 36)) for one in f'{plain[4:]}{plain[:2]}00')) % 97:02}"


def _lower(text: str) -> str:
    """With each character in its place."""
    return text.replace("\u0130", "I").lower()


def _keys(text: str) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        yield from (Secret("a private key", *found.span("value")) for found in _PRIVATE_KEY.finditer(text))
    for word in _KEY_LIKE.finditer(text):
        for start, end in _keys_in_word(word[0]):
            what = "a signed token" if word[0].startswith("eyJ", start) else "an access key"
            yield Secret(what, word.start() + start, word.start() + end)


@lru_cache(maxsize=8192)
def _keys_in_word(word: str) -> tuple[tuple[int, int], ...]:
    # In JSON, the letter of a `\n` stands right before a key.
    return tuple(found.span("key") for found in _key_shapes().finditer(word[:4000])) if not word.isdigit() else ()


@cache
def _key_shapes() -> re.Pattern[str]:
    """Importing detect-secrets takes a third of a second, so that waits for the first word that could be a key."""
    modules = [import_module(f"detect_secrets.plugins.{name}") for name in _VENDORS.split()]
    plugins = (
        one for module in modules for one in vars(module).values() if getattr(one, "__module__", "") == module.__name__
    )
    rules = [rule.pattern for one in plugins if hasattr(one, "denylist") for rule in one().denylist]
    return re.compile(rf"(?:^[nrt]?|(?<![A-Za-z\d-]))(?P<key>(?:{'|'.join((*_KEYS, *rules))})[\w-]*)")


def _in_fields(text: str, lower: str) -> Iterator[tuple[int, int]]:
    """The values of fields that are named as secrets, in JSON or as Python prints it."""
    for ending in _FIELD_ENDING.finditer(lower):
        start = max(text.rfind(quote, max(0, ending.start() - 60), ending.start()) for quote in "\"'") + 1
        if (field := _FIELD.match(text, start)) and field.lastgroup:
            name, value = field["name"], field[field.lastgroup]
            last = name_words(name)[-1:]
            # A plain word may be the name of a token, or the state of an authorization.
            is_word = value.replace(" ", "").isalpha() and len(value) < 16
            may_be_word = is_word and not _SURELY_SECRET.search(" ".join(name_words(name)))
            if _WORD_LIKE.fullmatch("".join(last)) or (is_secret_name(name) and not may_be_word):
                named = True
            else:
                named = last in (["key"], ["auth"], ["pass"]) and _CODE.fullmatch(value) is not None
            if named and not _NO_FIELD_VALUE.fullmatch(value):
                yield field.span(field.lastgroup)


def _said(text: str, lower: str) -> Iterator[tuple[int, int]]:
    """The values that a text introduces as secrets: "the password is …"."""
    for name in _NAMED.finditer(lower) if _NAMED_CUE.search(lower) else ():
        if _PAGING.search(" ".join(name_words(text[max(0, name.start() - 15) : name.end()]))):
            continue
        for given in (form.match(text, name.end(), name.end() + 300) for form in _GIVEN):
            if given and _is_value(name[0], given):
                value = re.split(r"&\w+=", given["value"])[0].rstrip(".)}]?")
                yield given.start("value"), given.start("value") + len(value)
                break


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
    ends = not given["rest"].strip(" .!\"'`") or given["rest"][0] in ",;\"'`\\" or given["value"].endswith(".")
    assigned = given["link"].strip() not in ("", "to")
    return ends and assigned and (bool(_WORD_LIKE.fullmatch(name)) or "=" in given["link"] or len(value) >= 16)


def check_digit(body: str) -> str:
    """The digit that ends a card number which starts so, by Luhn's formula."""
    total = sum(sum(divmod(int(digit) * (2 - at % 2), 10)) for at, digit in enumerate(reversed(body)))
    return str(-total % 10)


def _is_card(digits: str) -> bool:
    return len(digits) in (15, 16, 19) and int(digits[-1]) == int(check_digit(digits[:-1]))


def _is_random(word: str) -> bool:
    """Hashes and UUIDs have one case, and long names change between letters and digits seldom."""
    if not (re.search("[a-z]", word) and re.search("[A-Z]", word)) or len(re.findall(r"\d+", word)) < 3:
        return False
    entropy = -sum(count / len(word) * math.log2(count / len(word)) for count in Counter(word).values())
    return entropy > 4.3 and not re.search(r"[a-z]{7}", word)

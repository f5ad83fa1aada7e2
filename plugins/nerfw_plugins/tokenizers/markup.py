"""What exports leave in a note: backslash escapes, HL7's, Excel's, and HTML.

Each is overwritten by what it stands for, and padded to its own length, so offsets hold.
"""

import re
from html.entities import html5

from nerfw_plugins.tokenizers.characters import HIDDEN_CODE, ITEM_CODE, PADDING_CODE, ROW_CODE

_HIDDEN, _PADDING = chr(HIDDEN_CODE), chr(PADDING_CODE)

_HL7 = {"T": "&", "F": "|", "S": "^", "R": "~", "E": "\\", "H": "", "N": ""}
_BACKSLASH = re.compile(
    r"""\\(?:
        (?P<line>(?i:\.(?:br|sp\ ?\d*|ce)|X(?:0D|0A|0D0A))\\)
      | (?P<indent>(?i:\.(?:in|ti|sk|fi|nf)\ ?[+-]?\d*)\\)
      | (?P<hl7>[TFSREHN])\\
      | \\?u(?P<hex>[0-9a-fA-F]{4})
      | \\?(?P<letter>[nrt"])
    )""",
    re.VERBOSE,
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", '"': '"'}
_FILE = r"\.(?i:txt|pdf|docx?|xlsx?|csv|rtf|xml|html?|jpe?g|png|tiff?|dcm|hl7|log|json|zip|exe)\b"
_PATH = re.compile(
    rf"""(?:(?<![\w\\])[A-Za-z]:|(?<!\S)\\(?=\\\w[\w.$-]++\\\w))  # A drive, or a server.
        (?:\\{{1,2}}[\w$~-]++(?:\.[\w-]++(?=\\)(?<=\w{{5}}))*+(?:\ [A-Z(][\w()-]*+(?=\\))*+)++
        (?!:)(?P<file>{_FILE})?
      | (?<![\w\\-])[\w-]*+(?:\\[\w-]++)++(?P<relative>{_FILE})""",
    re.VERBOSE,
)
_NO_ESCAPE = re.compile(r"\\[^nrt\\]")
_EXCEL = re.compile(r"_x(00[0-9A-Fa-f]{2})_")
_ENTITY = re.compile(r"&(?:amp;)*(?:#(\d{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w{2,31}));")

_TAGS = {
    "": "a abbr b big body code em font head html i ins link mark meta o:p s small span strong sub "
    "sup tbody tfoot thead tt u wbr",
    " ": "img",
    "\n": "br div p pre",
    "\t": "td th",
    chr(ROW_CODE): "blockquote caption dd dl dt h1 h2 h3 h4 h5 h6 hr li ol table title tr ul",
}
_MEANINGS = {name: meaning for meaning, names in _TAGS.items() for name in names.split()}
# Only names of tags, and attributes only with a value: "a<b and c>d" is no tag.
_TAG = re.compile(
    rf"""<{_PADDING}*+(?:
        style\b[^<>]*+>[^<]*+</style | !--[^<>]*-- | !doctype[^<>]*+
      | (?P<closing>/)?(?P<name>{"|".join(_MEANINGS)})(?:\s++[\w:-]++\s*+=[^<>]*+|\s*+/?)
    )>{_PADDING}*+""",
    re.VERBOSE | re.IGNORECASE,
)
_LINE_END = re.compile(r"[ \t]*+[\r\n]")


def without_markup(text: str) -> str:
    """A text of the same length. One without markup costs four searches for a character."""
    if "\\" in text:
        text = _unescaped(text)
    if "_x00" in text:
        text = _EXCEL.sub(lambda match: _padded(chr(int(match[1], 16)), match), text)
    if "&" in text:
        text = _ENTITY.sub(_entity, text)
    if "<" in text:
        text = _TAG.sub(_tag, text)
    return text


def _padded(meaning: str, match: re.Match[str]) -> str:
    """A token covers all of an escaped character, but none of what stands for space or nothing."""
    visible = meaning.isprintable() and meaning.strip()
    return meaning.ljust(len(match[0]), _PADDING if visible else _HIDDEN)


def _line_end(match: re.Match[str]) -> str:
    """Exports often put a real line end after their own, and the two are one."""
    return _padded("" if _LINE_END.match(match.string, match.end()) else "\n", match)


def _unescaped(text: str) -> str:
    paths = list(_PATH.finditer(text))
    if "\\n" in _PATH.sub("", text):  # Among escapes, "C:\new" is more likely one of them.
        paths = [path for path in paths if path.lastgroup or _NO_ESCAPE.search(path[0])]
    has_returns = text.count("\\r") > 1

    def unescape(match: re.Match[str]) -> str:
        if match["line"] or match["letter"] == "n":
            return _line_end(match)
        end = match.end()
        if match["letter"] == "r" and not has_returns and text[end : end + 1].islower():
            return match[0]  # As in "left\right".
        if match["hex"]:
            return _padded(chr(int(match["hex"], 16)), match)
        return _padded(_HL7.get(match["hl7"]) or _LETTERS.get(match["letter"], ""), match)

    kept = bytearray(len(text))
    for path in paths:
        kept[path.start() : path.end()] = b"\1" * len(path[0])
    return _BACKSLASH.sub(lambda match: match[0] if kept[match.start()] else unescape(match), text)


def _entity(match: re.Match[str]) -> str:
    decimal, hexadecimal, name = match.groups()
    if name:
        meaning = html5.get(f"{name};") or html5.get(f"{name.lower()};")
    else:
        code = int(decimal) if decimal else int(hexadecimal, 16)
        meaning = chr(code) if code <= 0x10FFFF else None
    return _padded(meaning, match) if meaning else match[0]


def _tag(match: re.Match[str]) -> str:
    name = (match["name"] or "").lower()
    if name == "li" and not match["closing"]:
        return _padded(chr(ITEM_CODE), match)
    meaning = _MEANINGS.get(name, "")
    return _line_end(match) if meaning == "\n" else _padded(meaning, match)

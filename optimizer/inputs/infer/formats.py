"""What the parsers that the code calls take as syntax, which a split or a replace gets wrong."""

from collections.abc import Set

from optimizer.inputs.recipes import HOLE

# By the names that show a format: ways to write a text, which stands at each `@@`.
_SYNTAX = {
    "urlsplit urlparse urljoin urldefrag hostname netloc": (
        *("https://@@/", "https://a@@/b?c=d#e", "https://@@.a/", "https://@@@a.b/", "//@@:80"),
        *("HTTP://A.@@", "http://a/@@", "@@?a#b", "@@#a?b"),
    ),
    "parse_qs parse_qsl urlencode quote quote_plus unquote unquote_plus": (
        *("@@%20a", "@@+a", "@@%2541", "@@%C3%A9", "@@%", "@@=a", "@@=", "@@=a&@@=b", "a=b&@@"),
    ),
    "csv DictReader DictWriter read_csv": (
        *('"@@"', '"@@,a"', '"a""@@"', '@@"', '"@@\na"', "@@,1", "1,@@,2", "@@\r\n"),
    ),
    "shlex": ("@@\\ a", "'@@ a'", '"@@"', "@@ #a", '"a\\"@@"', "@@ ''"),
    "fnmatch fnmatchcase glob": ("*@@", "@@*", "@@?", "[@@]", "[!a]@@", "a/@@", "@@\n"),
    "html unescape saxutils": ("&amp;lt;@@", "&lt;@@&gt;", "@@&#39;", "@@&amp", "<@@>", "\"@@'"),
    "normpath abspath relpath commonpath basename dirname splitext posixpath Path PurePosixPath": (
        *("@@/../a", "@@/./a", "@@//a", "/@@", "//@@", "@@/", "a/@@", "@@.tar.gz", ".@@", "@@a"),
    ),
    "json": ('"@@"', '{"@@": 1}', '{"a": 1, "a": "@@"}', "[@@, NaN]", "@@\\u00e9", "@@\n"),
    # `$` also matches before a last newline, and `.` matches none.
    "re match fullmatch search": ("@@\n", "\n@@"),
}


def syntax_for(names: Set[str]) -> tuple[str, ...]:
    called = (ways for users, ways in _SYNTAX.items() if not names.isdisjoint(users.split()))
    return tuple(way.replace("@@", HOLE) for ways in called for way in ways)

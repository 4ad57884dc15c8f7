"""Our JSON scanner beside Python's, on the bytes where parsers tend to differ."""

import json
import random
import re
from contextlib import closing

import websocket

from harness import PATIENCE, Echo

REFUSED = object()
DOCUMENTS = [
    rb'{"a":[0,-1.50e+3,true,false,null,{}],"a":"\ud83c\udf89\u0000\/\b\f\n\r\t"}',
    '["é€🎉", "", {"é": 1E9}]'.encode(),
    b'"plain text"',
    b" -0.0 ",
]
PATCHES = [bytes([byte]) for byte in range(256)] + [
    *(b"", b"\\u", rb"\ud800", rb"\udc00", b"NaN", b"Infinity", b"1e999", b",]", b",}", b"//", b"\xef\xbb\xbf"),
    # Overlong, a surrogate, beyond U+10FFFF, a noncharacter, and two spaces that JSON does not know.
    *(
        b"\xc0\x80",
        b"\xe0\x80\x80",
        b"\xed\xa0\x80",
        b"\xf4\x90\x80\x80",
        b"\xef\xbf\xbf",
        b"\xc2\xa0",
        b"\xe2\x80\xa8",
    ),
] * 10


def refuse(constant):
    raise ValueError(constant)


def meaning(document):
    """With digits and the order of keys kept, and half a surrogate pair replaced as we replace it."""
    try:
        value = json.loads(
            document.decode(),
            parse_constant=refuse,
            parse_int=lambda digits: {"number": digits},
            parse_float=lambda digits: {"number": digits},
            object_pairs_hook=lambda pairs: {"object": pairs},
        )
    except ValueError:
        return REFUSED
    return re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))


def test_python_agrees_on_damaged_documents(scope):
    echo = Echo(scope, "json").start()
    chance = random.Random(1)
    accepted = 0
    with closing(websocket.create_connection(f"ws://127.0.0.1:{echo.port}", timeout=PATIENCE)) as socket:
        for _ in range(5000):
            document = bytearray(chance.choice(DOCUMENTS))
            place = chance.randrange(len(document) + 1)
            document[place : place + chance.randrange(2)] = chance.choice(PATCHES)
            socket.send_binary(bytes(document))
            answer = socket.recv()
            if meaning(document) is REFUSED:
                assert isinstance(answer, str), document
            else:
                assert isinstance(answer, bytes) and meaning(answer) == meaning(document), document
                accepted += 1
    assert 500 < accepted < 4500

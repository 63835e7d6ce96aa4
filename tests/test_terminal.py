from moml_lite.terminal import printable


def test_control_codes_are_spelled_out_and_every_script_is_kept():
    assert printable("a\x1b[2J\x07\r\n\x9b\u202e\udcff") == r"a\x1b[2J\x07\r\n\x9b\u202e\udcff"
    assert printable("one\n\x1btwo", lines=True) == "one\n\\x1btwo"
    assert printable(name := "左\u3000膝 genou\u00a0gauche C:\\takes") == name

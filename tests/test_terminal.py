from moml_lite.terminal import printable, spreadsheet_text


def test_control_codes_are_spelled_out_and_every_script_is_kept():
    assert printable("a\x1b[2J\x07\r\n\x9b\u202e\udcff") == r"a\x1b[2J\x07\r\n\x9b\u202e\udcff"
    assert printable("one\n\x1btwo", lines=True) == "one\n\\x1btwo"
    assert printable(name := "左\u3000膝 genou\u00a0gauche C:\\takes") == name


def test_no_part_of_a_cell_starts_a_formula():
    assert [spreadsheet_text(name) for name in ("=1+1", " @SUM(A1)", '"-2')] == ["'=1+1", "' @SUM(A1)", "'\"-2"]
    assert spreadsheet_text("a;+1; =2\n=3") == r"a;'+1;' =2\n=3"
    assert spreadsheet_text("left-knee; λ=0.1") == "left-knee; λ=0.1"

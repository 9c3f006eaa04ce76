import pipescript as ps
import pytest

POINTS = [{"t": t, "d": {"k": k, "v": v}} for t, k, v in [(1, "a", 1), (2, "b", 10), (4, "a", 2)]]


@pytest.fixture
def registry():
    return ps.Registry()


def data(result):
    return [point["d"] for point in result]


def test_a_function_gets_the_data_its_arguments_and_the_time(registry):
    @registry.transform
    def scaled(d, factor=2, *more, t):
        return d["v"] * factor + sum(more) + t * 100

    assert data(registry.run("scaled", POINTS)) == [102, 220, 404]
    assert data(registry.run("scaled(count, 1, 2)", POINTS)) == [104, 223, 409]
    with pytest.raises(ps.ScriptError, match="scaled"):
        ps.run("scaled", POINTS)


def test_a_class_has_state_for_each_key_stream_and_copy(registry):
    @registry.transform(name="total", output_schema={"type": "number"})
    class Total:
        def __init__(self, start=0):
            self.seen = [start]

        def __call__(self, d):
            self.seen.append(d)
            return sum(self.seen)

    assert data(registry.run("by(.k, .v:total(100))", POINTS)) == [101, 110, 103]
    script = registry.compile(".v:total")
    assert script.output_schema == {"type": "number"}
    script.feed(POINTS[0])
    twin = script.copy()
    assert data(script.feed(POINTS[1]) + twin.feed(POINTS[2])) == [11, 3]
    script.end()
    assert data(script.feed(POINTS[0])) == [1]


def test_a_filter_skips_items(registry):
    def large(d):
        if d < 5:
            raise ps.SkipItem
        return d

    registry.transform(large)
    with pytest.raises(ps.Error, match="filter=True"):
        list(registry.run(".v | large", POINTS))
    registry.transform(filter=True)(large)
    assert list(registry.run(".v | large", POINTS)) == [{"t": 2, "d": 10}]


def test_outputs_are_checked_against_the_schema(registry):
    registry.transform(name="word", output_schema={"type": "number"})(lambda d: "x")
    with pytest.raises(ps.DataError, match="word"):
        list(registry.run("word", POINTS))
    with pytest.raises(ps.ScriptError):
        registry.transform(name="odd", output_schema={"type": "nonsense"})(abs)


def test_an_exception_is_the_cause_of_an_error_that_names_the_line(registry, tmp_path):
    registry.transform(name="inverse")(lambda d: 1 / d)
    (tmp_path / "a.csv").write_text("v\n1\n0\n")
    for use in [list, ps.Result.to_arrow]:
        with pytest.raises(ps.DataError, match=r"(?s)ZeroDivisionError.*\^{7}.*a\.csv, line 3") as raised:
            use(registry.run(".v:inverse", tmp_path / "a.csv"))
        assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_an_exit_is_no_data_error(registry):
    @registry.transform
    def leave(d):
        raise SystemExit(3)

    with pytest.raises(SystemExit):
        list(registry.run("leave", POINTS))


def test_definitions_are_added_from_text_and_files(registry, tmp_path):
    (tmp_path / "more.ps").write_text("def quadruple = double:double;")
    registry.define("def double = $ * 2;")
    registry.load(tmp_path)
    assert data(registry.run(".v:quadruple", POINTS)) == [4, 40, 8]

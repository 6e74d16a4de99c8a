"""Names of compiled languages besides C++, Rust and Go. tests/unit/worker/test-language-name.c has
the forms of each language's symbols."""

import shutil
from pathlib import Path

import pytest

from harness.margins import margin
from harness.names import resolve, run, symbols
from harness.programs import SOURCES

FORTRAN = SOURCES / "names" / "shop.f90"
LOOKALIKES = SOURCES / "names" / "lookalikes.c"
PROCEDURES = {"cart::total", "cart::price", "round", "for_c", "tax"}


def compile_fortran(*flags):
    run("gfortran", "-O2", FORTRAN, *flags, "-o", "shop")
    return Path("shop")


def all_frames(program):
    code = [address for span in symbols(program).values() for address in span]
    return resolve(program, code)


def names_by_symbol(program):
    code = symbols(program)
    answers = resolve(program, [span.start for span in code.values()])
    return {symbol: frames[0].name for symbol, frames in zip(code, answers)}


@pytest.mark.parametrize("flags", ["-g", "-g0", "-g0 -fuse-ld=lld", "-g0 -no-pie", "-g -flto"])
def test_fortran_has_the_same_names_without_dwarf(flags):
    program = compile_fortran("-fno-inline", *flags.split())
    main = "MAIN__" if "-g0" in flags else "shop"
    assert set(names_by_symbol(program).values()) >= PROCEDURES | {"main", main}


def test_fortran_has_the_same_names_when_inlined():
    program = compile_fortran("-g", "-fwhole-program", "-finline-limit=1000")
    assert {f.name for frames in all_frames(program) for f in frames[1:]} - {"shop"} == PROCEDURES


@pytest.mark.parametrize("flags", ["-g", "-g0", "-g0 -fuse-ld=lld", "-g0 -fuse-ld=gold"])
def test_c_keeps_names_that_only_look_encoded(flags):
    run("gcc", "-O2", "-shared", "-fPIC", *flags.split(), LOOKALIKES, "-o", "library")
    names = names_by_symbol(Path("library"))
    assert len(names) == 6 and all(symbol == name for symbol, name in names.items())

    mixed = names_by_symbol(compile_fortran(*flags.split(), "-DWITH_FORTRAN", LOOKALIKES))
    assert mixed["__cart_MOD_total"] == "cart::total"
    assert all(mixed[symbol] == symbol for symbol in names.keys() - {"__cart_MOD_total"})


@pytest.mark.parametrize("witnesses, symbol, name", [
    (["__gnat_version"], "cart__total", "cart.total"),
    (["__gnat_version"], "_ada_shop", "shop"),
    (["camlCart__frametable"], "camlCart__total_12", "Cart.total"),
    (["camlShop__frametable"], "camlCart__total_12", "camlCart__total_12"),
])
def test_without_dwarf_other_symbols_tell_the_language(witnesses, symbol, name):
    """The symbols stand for a program of Ada or OCaml. DWARF that says C overrules them."""
    Path("witnesses.c").write_text("".join(f"int {each};\n" for each in witnesses))
    for flag, expected in ("-g0", name), ("-g", symbol):
        run("gcc", "-shared", "-fPIC", flag, LOOKALIKES, "witnesses.c", "-o", "library")
        assert names_by_symbol(Path("library"))[symbol] == expected


def test_ocaml_functions_are_named_by_their_modules(ocaml):
    program = ocaml.build("shop.ml")
    names = set(names_by_symbol(program).values())
    assert {name for name in names if name.startswith("Shop.")} == {
        "Shop.entry", "Shop.fun", "Shop.fmap_prices", "Shop.+!", "Shop.total'", "Shop.step_2"}
    assert {"Stdlib.List.map", "Stdlib.^", "caml_start_program"} <= names
    assert not [name for name in names if name.startswith("camlS")]


@pytest.mark.statistical
def test_functions_are_found_as_the_source_spells_them(profctl):
    shutil.copy(compile_fortran("-g", "-fno-inline"), "outlined")
    compile_fortran("-g")
    profctl("record", "-o", "a.profd", "--", "sh", "-c", "./shop && ./outlined")
    for process in ("shop", "outlined"):
        view = ("-i", "a.profd", "--process", process)
        for typed in ("cart::price", "price", "Cart::Price", "PRICE"):
            profile = profctl.folded("export", *view, "--focus", typed)
            assert profile.through("shop", "cart::total", "cart::price").seconds > margin(0.02)
        assert "cart::total" in profctl("callers", *view, "Price").output
        assert "sqrt(base + item)" in profctl("source", *view, "Price").output

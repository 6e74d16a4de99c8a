/* Compilers decorate a function's name in ways that its source does not. These functions return the
 * name as people write it. The caller frees each result. */
#pragma once

/*
 * Returns the other ways to write a name, which may be none:
 *
 *   <shop::Cart as core::fmt::Debug>::fmt   shop::Cart::fmt, core::fmt::Debug::fmt
 *   shop::<impl Cart>::add::<u8>            Cart::add<u8>
 *   main.(*Cart[...]).Add                   main.Cart.Add
 *   Cart::name[abi:cxx11]                   Cart::name
 *   outer.<locals>.inner                    outer.inner
 *   shop.Order$Line.total                   shop.Order.Line.total
 */
char **name_spellings(const char *name);

/* Keeps the brackets that are not template arguments, as in "operator<<" and "<module>". */
char *name_without_templates(const char *name);

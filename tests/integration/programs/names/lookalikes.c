/* C functions whose names look like those of Ada, OCaml and Fortran. */
#define DEFINE(name, number)     \
    int name(int count)          \
    {                            \
        return count * (number); \
    }

int cart_E; /* as GNAT would name the counter of a unit `cart` */

DEFINE(cart__total, 3)
DEFINE(_ada_shop, 5)
DEFINE(camlCart__total_12, 7)
DEFINE(camlfoo, 11)
DEFINE(discount_, 13)
#ifndef WITH_FORTRAN
DEFINE(__cart_MOD_total, 17)
#endif

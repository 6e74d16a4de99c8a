/* Three-way comparison of numbers, for sort functions. */
#pragma once

/* Gives -1, 0 or 1. Unlike a subtraction, it cannot overflow. */
#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

(* OCaml, with names that the compiler must encode, or that look like a suffix of C's. *)
let[@inline never] fmap_prices prices = List.map (fun price -> price * 3) prices
let[@inline never] ( +! ) left right = left + right + 1
let[@inline never] step_2 count = count * 5
let[@inline never] total' prices = step_2 (List.length prices) +! 1
let () = print_int (total' (fmap_prices [ Array.length Sys.argv ]))

(* Does little but enter and leave functions, raise, and allocate under a handler. OCaml's unwind
   tables are wrong at many of these instructions. *)
external thread_milliseconds : unit -> int = "thread_milliseconds" [@@noalloc]

let[@inline never] repeat step =
  let until = thread_milliseconds () + 120 in
  while thread_milliseconds () < until do
    for i = 1 to 5000 do ignore (step i) done
  done;
  0

let[@inline never] throw i = if i > 0 then raise Not_found else i
let[@inline never] throw_quietly i = if i > 0 then raise_notrace Not_found else i
let[@inline never] pass i = throw i + 1
let[@inline never] pass_quietly i = throw_quietly i + 1
let[@inline never] catch i = try pass i with Not_found -> 0
let[@inline never] catch_quietly i = try pass_quietly i with Not_found -> 0

let kept = Array.make 5001 []
let[@inline never] allocate i = try kept.(i) <- [i; i; i; i; i; i]; 0 with Not_found -> 1
let[@inline never] overrun i = try List.length kept.(5000 + i) with Invalid_argument _ -> 0

let[@inline never] main () =
  let sum = repeat catch + repeat catch_quietly + repeat allocate + repeat overrun in
  Printexc.record_backtrace true;
  sum + repeat catch

let () = ignore (main ())

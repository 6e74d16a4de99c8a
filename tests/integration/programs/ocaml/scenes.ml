(* Spends time in each place that every version of OCaml has. `+ 1` keeps a call from being a tail
   call. With an argument, its threads sleep instead. *)
external thread_milliseconds : unit -> int = "thread_milliseconds" [@@noalloc]
external c_work : unit -> unit = "c_work"
external c_work_noalloc : unit -> unit = "c_work" [@@noalloc]
external c_work_unlocked : unit -> unit = "c_work_unlocked"
external c_sleep : int -> unit = "c_sleep"
external c_call_back : (unit -> int) -> int = "c_call_back"

let[@inline never] repeat step =
  let until = thread_milliseconds () + 150 in
  while thread_milliseconds () < until do ignore (step ()) done;
  0

let[@inline never] count () =
  let sum = ref 0 in
  for i = 1 to 200_000 do sum := !sum lxor i done;
  !sum

let kept = Array.make 50 []
let[@inline never] allocate () =
  for i = 0 to 49 do kept.(i) <- List.init 1000 string_of_int done;
  0

let[@inline never] in_ocaml () = repeat count + 1
let[@inline never] in_collector () = repeat allocate + 1
let[@inline never] in_c () = c_work (); 1
let[@inline never] in_noalloc () = c_work_noalloc (); 1
let[@inline never] in_unlocked () = c_work_unlocked (); 1
let[@inline never] in_deep () = repeat count + 1
let[@inline never] rec descend depth = (if depth = 1 then in_deep () else descend (depth - 1)) + 1
let[@inline never] in_inner_callback () = let a = repeat count in c_work (); a + 1
let[@inline never] in_callback () = c_call_back in_inner_callback + 1
let[@inline never] call_back () = c_call_back in_callback + 1
let[@inline never] in_thread () = c_work_unlocked (); repeat count + 1
let[@inline never] in_sleep () = c_sleep 60_000; 1

let[@inline never] in_threads work =
  List.init 2 (fun _ -> Thread.create work ()) |> List.iter Thread.join;
  0

let[@inline never] main () =
  if Array.length Sys.argv > 1 then in_threads in_sleep + 1
  else
    in_ocaml () + in_collector () + in_c () + in_noalloc () + in_unlocked () + descend 8000
    + call_back () + in_threads in_thread

let () = ignore (main ())
